package e2e_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/troupe-mr/troupe/bench/workload"
	"github.com/troupe-mr/troupe/client"
)

// numbered returns n different lines of 100 bytes.
func numbered(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "%099d\n", i)
	}
	return text.String()
}

func kindsOf(advice []client.Advice) string {
	var kinds []string
	for _, a := range advice {
		kinds = append(kinds, a.Kind)
	}
	return strings.Join(kinds, ", ")
}

func TestAHotKeyIsNamed(t *testing.T) {
	u := newUser(t)
	u.write("in", numbered(40_000)+strings.Repeat("bot\x1b[2J\n", 60_000))
	const want = `advice, hot key: "bot\x1b[2J" has 60% of the 100000 records of stage "reduce"`
	for _, reducers := range []string{"1", "2", "16"} {
		u.start("faulty", "group", "in", "out", "-", "--overwrite", "--reducers", reducers).expect(0, want)
	}
	stream := []string{"streaming", "-input", "in", "-output", "out", "-mapper", "cat", "-reducer", "uniq", "-numReduceTasks", "4", "--overwrite"}
	u.start("troupe", stream...).expect(0, want)
	u.start("troupe", append(stream, "-Dmapreduce.job.output.key.comparator.class=org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator", "-Dmapreduce.partition.keycomparator.options=-k1r")...).expect(0, want)

	// Folded in the maps, the key holds nothing back.
	equal(t, kindsOf(u.run("examples", "wordcount", "in", "folded", "--reducers=4").Advice), "")
}

func TestACalmJobGetsNoAdvice(t *testing.T) {
	for _, name := range workload.Names {
		u := newUser(t)
		check(t, workload.Generate(name, u.path("in"), 30e6, 7))
		p := u.start("examples", name, "in", "out", "--slots=2")
		if p.expect(0, "succeeded in"); strings.Contains(p.stderr.String(), "advice") {
			t.Error(&p.stderr)
		}
	}
}

func TestWhatElseHoldsAJobBackIsNamed(t *testing.T) {
	u := newUser(t)
	lines := numbered(300_000)
	u.write("in", lines)
	u.start("faulty", "group", "in", "skewed", "-", "--reducers=2", "-Dlopsided=true").expect(0, `advice, skewed partition: task 0 of stage "reduce" has 90% of the input`)
	equal(t, kindsOf(u.run("faulty", "group", "in", "spilt", "-", "-Dio.sort.mb=1", "-Dio.sort.factor=4").Advice), "spills")

	var zipped bytes.Buffer
	w, _ := gzip.NewWriterLevel(&zipped, gzip.NoCompression)
	_, _ = w.Write([]byte(lines))
	check(t, w.Close())
	u.write("huge.gz", zipped.String())
	u.start("examples", "wordcount", "huge.gz", "unzipped", "--slots=2").expect(0, `advice, huge file: "`+u.path("huge.gz")+`" (30 MB) cannot be split`)
	equal(t, kindsOf(u.run("examples", "wordcount", "huge.gz", "alone", "--slots=1").Advice), "")
	u.write("both/pages/huge.gz", zipped.String())
	u.write("both/visits", "")
	check(t, os.Truncate(u.path("both/visits"), 2e9))
	if text := u.start("examples", "join", "both", "joined", "--slots=2", "--explain").expect(0); strings.Contains(text, "advice") {
		t.Error(text)
	}
}

func TestASlowNodeIsNamed(t *testing.T) {
	c := startCluster(t, "quick")
	c.env = append(c.env, "UNSOUND=1")
	c.addNodes("slow")
	c.write("in", strings.Repeat("need a quick node\n", 30))
	c.start("faulty", "obey", "in", "out", "-", "-Dmapreduce.job.maps=30").expect(0, "advice, slow node: slow took")
}

func TestExplainRunsNothing(t *testing.T) {
	u := newUser(t)
	u.write("in", "b\na\n")
	line := []string{"sort", "in", "out", "--explain", "--reducers=3", "-Dmapreduce.job.maps=2"}
	var e client.Explanation
	check(t, json.Unmarshal([]byte(u.start("examples", append(line, "--json")...).expect(0)), &e))
	equal(t, fmt.Sprint(e.Stages[0].Splits, e.Stages[0].SampledBy, e.Stages[1].Tasks, e.Stages[1].From), fmt.Sprintf("[[{%[1]s 0 2}] [{%[1]s 2 4}]] [sample map] 3 [map]", u.path("in")))
	if text := u.start("examples", line...).expect(0); !strings.Contains(text, "task 1: 2 B from "+u.path("in")+" [2, 4)") || !strings.Contains(text, "stage 1, sort: 3 tasks") {
		t.Error(text)
	}
	u.start("troupe", "streaming", "-input", "in", "-output", "out", "-mapper", "cat", "--explain").expect(0)
	u.start("examples", "pagerank", "in", "out", "--explain").expect(2, "is a driver")
	u.wantClean("in")
}

// failedAttempt waits for a job to fail, and returns the attempt that it offers to replay.
func (p *process) failedAttempt() string {
	p.t.Helper()
	p.expect(1, "--replay")
	return regexp.MustCompile(`--replay (\S+)`).FindStringSubmatch(p.stderr.String())[1]
}

func TestAReplayRunsOneTaskInProcess(t *testing.T) {
	t.Run("embedded", func(t *testing.T) { testReplay(t, newUser(t)) })
	t.Run("cluster", func(t *testing.T) { testReplay(t, startCluster(t, "a", "b").user) })
}

func testReplay(t *testing.T, u *user) {
	t.Helper()
	u.write("in", "say first\nsay again\nsay third\nerror\n")
	attempt := u.start("faulty", "obey", "in", "out", "-", "-Dmapreduce.input.fileinputformat.split.maxsize=20", "-Ddb.password=hunter2").failedAttempt()
	replay := u.start("faulty", "--replay", attempt)
	// Only a task that runs inside the program prints to its standard output.
	equal(t, replay.expect(1, "told to fail", `offset 30, record "error"`, "db.password was not kept"), "third\n")
	equal(t, u.start("faulty", "--replay", attempt[:8]+".0.0.0").expect(0, "has succeeded this time"), "first\nagain\n")

	attempt = u.start("faulty", "group", "in", "out", "-", "--reducers=3").failedAttempt()
	u.start("faulty", "--replay", attempt).expect(1, `at key "error"`)
	u.start("faulty", "--replay", attempt[:8]+".1.3.0").expect(1, "has no attempt")
	u.start("faulty", "--replay", "attempt").expect(2, "want an attempt")

	attempt = u.start("troupe", "streaming", "-input", "in", "-output", "out", "-mapper", "cat", "-reducer", "sh -c 'cat; exit 3'").failedAttempt()
	u.start("troupe", "streaming", "--replay", attempt).expect(1, "status 3")
	u.start("faulty", "--replay", attempt).expect(1, "troupe streaming for scripts")
	u.write("in", "other records\n")
	u.start("troupe", "streaming", "--replay", attempt).expect(1, "has changed since")
	equal(t, tree(t, u.dir), "in")

	calm := u.run("examples", "wordcount", "in", "out")
	u.start("examples", "--replay", calm.ShortID()+".0.0.0").expect(1, "no attempt of the job")
}

func TestProfilesAreCollected(t *testing.T) {
	for _, u := range []*user{newUser(t), startCluster(t, "a", "b").user} {
		check(t, workload.Generate("wordcount", u.path("in"), 60e6, 7))
		u.start("examples", "wordcount", "in", "out", "--profile", "cpu.pprof").expect(0, "go tool pprof")
		data, err := os.ReadFile(u.path("cpu.pprof"))
		check(t, err)
		sum, err := profile.ParseData(data)
		check(t, err)
		for _, name := range []string{"main.words", "ReadGroups"} { // one of the maps, and one of the reducers
			if !slices.ContainsFunc(sum.Function, func(f *profile.Function) bool { return strings.HasSuffix(f.Name, name) }) {
				t.Error("the profile lacks ", name)
			}
		}
		u.start("examples", "wordcount", "in", "other", "--profile", "nowhere/cpu.pprof").expect(2, "can be written")
		u.start("examples", "wordcount", "in", "other", "--profile", "in/part-00000.txt").expect(2, "file exists")
		u.start("examples", "wordcount", "out", "other", "--profile", "cpu.pprof").expect(0)
	}
}
