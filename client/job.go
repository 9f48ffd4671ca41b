package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/messages"
)

// Errors to test for with errors.Is. A missing input matches fs.ErrNotExist.
var (
	ErrKilled       = errors.New("the job was killed")
	ErrOutputExists = commit.ErrExists
	ErrOutputHeld   = commit.ErrHeld
)

// A Job is a job that has been submitted.
type Job struct {
	ID string

	definition     Definition
	root           *supervise.Root
	accepted, done chan struct{}
	result         *Result
	err            error
}

// Wait waits until the job has ended or ctx has. A job that failed gives a *JobError.
func (j *Job) Wait(ctx context.Context) (*Result, error) {
	select {
	case <-j.done:
		return j.result, j.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Kill asks for the job to be aborted. It is too late once its outputs are being
// published; Wait tells which it was.
func (j *Job) Kill() { j.root.Send(&messages.KillJob{Job: j.ID}) }

// A Result describes a job that has succeeded.
type Result struct {
	ID      string        `json:"id"`
	Name    string        `json:"name"`
	Elapsed time.Duration `json:"elapsed_ns"`
	// Counters holds totals by group, then name, of the attempts that won.
	Counters map[string]map[string]int64 `json:"counters"`
}

// Counter returns one total, or zero.
func (r *Result) Counter(group, name string) int64 { return r.Counters[group][name] }

func resultOf(status *messages.JobStatus) *Result {
	r := &Result{ID: status.GetJob(), Counters: map[string]map[string]int64{}}
	for _, c := range status.GetCounters() {
		if r.Counters[c.GetGroup()] == nil {
			r.Counters[c.GetGroup()] = map[string]int64{}
		}
		r.Counters[c.GetGroup()][c.GetName()] = c.GetValue()
	}
	return r
}

// Progress counts the tasks of a job.
type Progress struct {
	ID     string
	Stages []StageProgress
}

// StageProgress counts the tasks of one stage.
type StageProgress struct {
	Name                                 string
	Tasks, Running, Done, FailedAttempts int
}

func progressOf(status *messages.JobStatus) Progress {
	p := Progress{ID: status.GetJob()}
	for _, s := range status.GetStages() {
		p.Stages = append(p.Stages, StageProgress{s.GetName(), int(s.GetTasks()), int(s.GetRunning()), int(s.GetDone()), int(s.GetFailedAttempts())})
	}
	return p
}

// A JobError says why a job failed. Only Message is always set.
type JobError struct {
	Message string
	// Task is the one that failed the job, after Attempts tries.
	Task     string
	Attempts int
	// Place is the file, offset and record, or the key, that was being worked on.
	Place string
	// Stack is that of the user's code, after a panic.
	Stack string
}

func (e *JobError) Error() string {
	var b strings.Builder
	b.WriteString(e.Message)
	if e.Place != "" {
		b.WriteString("\n  at " + e.Place)
	}
	if e.Task != "" {
		b.WriteString("\n  in " + e.Task)
	}
	if e.Attempts > 1 {
		fmt.Fprintf(&b, ", after %d attempts", e.Attempts)
	}
	if e.Stack != "" {
		b.WriteString("\n\n" + strings.TrimSpace(e.Stack))
	}
	return b.String()
}

func errorOf(status *messages.JobStatus) error {
	f := status.GetFailure()
	if f == nil {
		return ErrKilled
	}
	return &JobError{Message: f.GetMessage(), Task: f.GetTask(), Attempts: int(f.GetAttempts()), Place: f.GetPlace(), Stack: f.GetStack()}
}
