package ui

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/messages"
)

const maxInspections = 8

type job struct {
	Status     client.Status      `json:"status"`
	Stages     []client.StagePlan `json:"stages"`
	Properties map[string]string  `json:"properties"`
	// Ended holds the ended attempts from the First on: the page has those before.
	First int       `json:"first"`
	Ended []attempt `json:"ended"`
	Live  []attempt `json:"live"`
}

// An attempt has its times in Unix milliseconds, but for those of its phases, which count from its launch.
type attempt struct {
	Stage       int32   `json:"stage"`
	Task        int32   `json:"task"`
	Number      int32   `json:"number"`
	State       string  `json:"state"`
	Node        string  `json:"node"`
	From        int64   `json:"from"`
	To          int64   `json:"to"`
	Phases      []phase `json:"phases,omitempty"`
	Speculative bool    `json:"speculative,omitempty"`
	Bytes       int64   `json:"bytes"`
	Records     int64   `json:"records"`
	Error       string  `json:"error,omitempty"`
}

type phase struct {
	Kind string `json:"kind"`
	At   int64  `json:"at"`
}

// job takes how many ended attempts the page has, and when the last of those ended, which tells whether they still stand.
func (a *api) job(r *http.Request) (job, error) {
	seen, err := a.inspect(r.Context(), r.PathValue("id"))
	if err != nil {
		return job{}, err
	}
	known, _ := strconv.Atoi(r.FormValue("known"))
	if known <= 0 || known > len(seen.Ended) || strconv.FormatInt(seen.Ended[known-1].GetSpan().GetEndedUnixMs(), 10) != r.FormValue("until") {
		known = 0
	}
	return job{seen.Status, seen.Stages(), seen.Properties, known, attemptsOf(seen.Ended[known:]), attemptsOf(seen.Live)}, nil
}

func (a *api) inspect(ctx context.Context, id string) (*client.Inspection, error) {
	a.mu.Lock()
	earlier := a.inspections[id]
	a.mu.Unlock()
	seen, err := a.client.Inspect(ctx, id, earlier)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if earlier == nil && len(a.inspections) >= maxInspections {
		clear(a.inspections)
	}
	a.inspections[id] = seen
	return seen, nil
}

func attemptsOf(records []*messages.AttemptRecord) []attempt {
	attempts, now := make([]attempt, len(records)), time.Now().UnixMilli()
	for i, record := range records {
		id, span, activity := record.GetAttempt(), record.GetSpan(), record.GetActivity()
		a := attempt{
			Stage: id.GetStage(), Task: id.GetTask(), Number: id.GetNumber(), State: messages.Word(record.GetState()), Node: record.GetNode(),
			From: span.GetLaunchedUnixMs(), To: span.GetEndedUnixMs(), Speculative: span.GetSpeculative(), Bytes: activity.GetInputBytes(), Records: activity.GetInputRecords(),
		}
		if record.GetState() == messages.AttemptStatus_STATE_RUNNING {
			a.To = max(now, a.From)
		}
		for _, p := range activity.GetPhases() {
			a.Phases = append(a.Phases, phase{messages.Word(p.GetKind()), span.GetBegunUnixMs() + p.GetFromMs() - a.From})
		}
		if f := record.GetFailure(); f != nil {
			a.Error = (&client.JobError{Message: f.GetMessage(), Place: f.GetPlace(), Stack: f.GetStack()}).Error()
		}
		attempts[i] = a
	}
	return attempts
}
