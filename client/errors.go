package client

import (
	"errors"
	"fmt"
	"strings"

	"github.com/troupe-mr/troupe/cluster/gate"
	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/messages"
)

// Errors to test for with errors.Is. A missing input matches fs.ErrNotExist.
var (
	ErrKilled       = errors.New("the job was killed")
	ErrNoSuchJob    = errors.New("no such job")
	ErrNoSuchActor  = errors.New("no such actor is alive")
	ErrNoFaults     = gate.ErrNoFaults
	ErrOutputExists = commit.ErrExists
	ErrOutputHeld   = commit.ErrHeld
	ErrWrongSecret  = gate.ErrWrongSecret
)

type refusalError struct{ refusal *messages.Refusal }

func (e refusalError) Error() string { return e.refusal.GetReason() }

func (e refusalError) Is(target error) bool {
	return target == ErrNoSuchJob && e.refusal.GetNoSuchJob()
}

// A JobError says why a job failed. Only Message is always set.
type JobError struct {
	Message string `json:"message"`
	// Task is the one that failed the job, after Attempts tries.
	Task     string `json:"task,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
	// Attempt names the last of them, as --replay takes it.
	Attempt string `json:"attempt,omitempty"`
	// Place is the file, offset and record, or the key, that was being worked on.
	Place string `json:"place,omitempty"`
	// Stack is that of the user's code, after a panic.
	Stack string `json:"stack,omitempty"`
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
