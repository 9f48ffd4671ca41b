package jobstate_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/jobstate"
	"github.com/troupe-mr/troupe/messages"
)

var update = flag.Bool("update", false, "rewrite the effects in the transcripts")

// Two maps feed one reducer.
const plan = `job: "j"
	stages { name: "map" tasks: 2 input {} sinks { kind: KIND_SHUFFLE } }
	stages { name: "reduce" tasks: 1 shuffle: 0 sinks { id: 1 kind: KIND_OUTPUT } }
	shuffles { partitions: 1 producers: 2 }`

// A transcript has a line for each event, followed by indented lines for its effects.
func TestTranscripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			got := replay(t, string(want))
			if *update {
				err = os.WriteFile(path, []byte(got), 0o600)
			} else if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func replay(t *testing.T, transcript string) string {
	t.Helper()
	settings, _ := config.Properties{"mapreduce.map.maxattempts": "2"}.Settings()
	job := &jobdir.Job{Plan: &messages.Plan{}, Settings: settings}
	if err := prototext.Unmarshal([]byte(plan), job.Plan); err != nil {
		t.Fatal(err)
	}
	m := jobstate.New(job, jobdir.Run{}, &messages.SplitMetaInfo{Splits: []*messages.SplitMeta{{}, {}}})
	var out strings.Builder
	for line := range strings.Lines(transcript) {
		if line[0] == '\t' {
			continue
		}
		out.WriteString(line)
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			for _, effect := range happen(t, m, words) {
				if text := show(effect); text != "" {
					out.WriteString("\t" + text + "\n")
				}
			}
		}
	}
	return out.String()
}

func happen(t *testing.T, m *jobstate.Machine, words []string) jobstate.Effects {
	t.Helper()
	switch words[0] {
	case "start":
		return m.Start()
	case "assign":
		return m.Assigned(&messages.Assignment{Tracker: words[1], Slots: 1})
	case "report":
		return m.Reported(parseReport(t, words[1], words[2:]))
	case "lost":
		return m.Lost(words[1])
	case "resume":
		return m.Resume(&messages.Outcome{Publish: true, Counters: []*messages.Counter{{Name: "records", Value: 3}}})
	case "preempt":
		return m.Preempt()
	case "kill":
		return m.Kill()
	case "finished":
		return m.Finished(words[1] == "published", nil)
	}
	t.Fatal("unknown event ", words)
	return nil
}

// parseReport reads words such as events=2, purged and 0.1.0=succeeded (stage.task.number=state).
func parseReport(t *testing.T, tracker string, words []string) *messages.JobReport {
	t.Helper()
	report := &messages.JobReport{Tracker: tracker}
	for _, word := range words {
		id, state := &messages.AttemptID{}, ""
		if word == "purged" {
			report.Purged = true
		} else if _, err := fmt.Sscanf(word, "%d.%d.%d=%s", &id.Stage, &id.Task, &id.Number, &state); err == nil {
			report.Attempts = append(report.Attempts, &messages.AttemptStatus{
				Attempt: id, State: messages.AttemptStatus_State(messages.AttemptStatus_State_value["STATE_"+strings.ToUpper(state)]),
				Counters: []*messages.Counter{{Group: "Test", Name: "records", Value: 1}},
			})
		} else if _, err := fmt.Sscanf(word, "events=%d", &report.MapOutputs); err != nil {
			t.Fatal("unknown word ", word)
		}
	}
	return report
}

func ids(label string, list ...*messages.AttemptID) (text string) {
	for _, id := range list {
		text += fmt.Sprintf(" %s=%d.%d.%d", label, id.GetStage(), id.GetTask(), id.GetNumber())
	}
	return text
}

func show(effect proto.Message) (text string) {
	switch e := effect.(type) {
	case *messages.Demand:
		if e.GetRetired() {
			return "retire"
		}
		return fmt.Sprint("want ", e.GetRunnable(), ", release ", e.GetReleased())
	case *messages.Restart:
		return "restart: " + e.GetReason()
	case *messages.Outcome:
		return fmt.Sprint("outcome publish=", e.GetPublish(), ids("winner", e.GetWinners()...))
	case *messages.JobStatus:
		for _, c := range e.GetCounters() {
			text += fmt.Sprintf(", %s=%d", c.GetName(), c.GetValue())
		}
		if e.Ended() {
			return e.GetState().String() + text
		}
	case *messages.Orders:
		for _, launch := range e.GetLaunch() {
			text += ids("launch", launch.GetAttempt())
		}
		for _, output := range e.GetMapOutputs() {
			text += ids("fetch", output.GetAttempt())
		}
		if e.GetPurge() {
			text += " purge"
		}
		return "order " + e.GetTracker() + text + ids("commit", e.GetCommit()...) + ids("kill", e.GetKill()...) + ids("acknowledge", e.GetAcknowledge()...)
	}
	return ""
}

func TestAReducerGoesWhereItsInputIs(t *testing.T) {
	settings, _ := config.Properties{}.Settings()
	job := &jobdir.Job{Plan: &messages.Plan{}, Settings: settings}
	if err := prototext.Unmarshal([]byte(strings.ReplaceAll(plan, ": 1 ", ": 3 ")), job.Plan); err != nil {
		t.Fatal(err)
	}
	m := jobstate.New(job, jobdir.Run{}, &messages.SplitMetaInfo{Splits: []*messages.SplitMeta{{}, {}}})
	for task, tracker := range []string{"a", "b"} {
		m.Assigned(&messages.Assignment{Tracker: tracker, Slots: 1})
		report := parseReport(t, tracker, []string{fmt.Sprintf("0.%d.0=succeeded", task)})
		report.Attempts[0].LargestPartitions = []*messages.PartitionSize{{Partition: int32(2 - task), Bytes: 900}, {Partition: 0, Bytes: 5}}
		m.Reported(report)
	}
	for _, c := range [][2]string{{"b", "launch=1.1.0"}, {"a", "launch=1.2.0"}, {"a", "launch=1.0.0"}} {
		if got := show(m.Assigned(&messages.Assignment{Tracker: c[0], Slots: 1})[0]); !strings.Contains(got, c[1]) {
			t.Errorf("got %s, want %s", got, c[1])
		}
	}
}
