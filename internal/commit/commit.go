// Package commit makes a job's outputs appear whole, or not at all.
//
// A job claims each output, its attempts write and commit their files out of sight,
// and one outcome then has the winners' files published or everything discarded.
// Every step can be repeated after a crash.
package commit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/messages"
)

const (
	claimVersion = 1
	successFile  = "_SUCCESS"
)

// Reasons to refuse an output.
var (
	ErrExists = errors.New("already exists")
	ErrHeld   = errors.New("is held by another job")
)

// An Output is one output of one job, on a storage with its own way of committing.
type Output interface {
	// Create starts one of an attempt's files. It fails unless the job's claim can be seen from here.
	Create(ctx context.Context, attempt *messages.AttemptID, name string) (storage.Writer, error)
	// Commit keeps an attempt's files, in case it is among the winners.
	Commit(ctx context.Context, attempt *messages.AttemptID) error

	claim(ctx context.Context, claim *messages.Claim) error
	publish(ctx context.Context, winners []*messages.AttemptID) error
	// release gives up the claim, and discards all that has not been published.
	release(ctx context.Context) error
}

// Open returns one of a job's outputs.
func Open(job string, output *messages.Output) (Output, error) {
	store, err := storage.For(output.GetPath())
	if err != nil {
		return nil, err
	}
	if tree, ok := store.(storage.Tree); ok {
		return newRenamer(tree, job, output), nil
	}
	return nil, fmt.Errorf("output %s: its storage cannot be written", output.GetPath())
}

func eachOutput(plan *messages.Plan, do func(index int32, o Output) error) error {
	for i, output := range plan.GetOutputs() {
		o, err := Open(plan.GetJob(), output)
		if err == nil {
			err = do(int32(i), o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Claim reserves all of a job's outputs. After an error, Finish gives back those it got.
func Claim(ctx context.Context, plan *messages.Plan) error {
	host, _ := os.Hostname() // only for the message that a second job gets
	claim := &messages.Claim{Version: claimVersion, Job: plan.GetJob(), User: plan.GetUser(), Host: host, Process: int32(os.Getpid())}
	return eachOutput(plan, func(_ int32, o Output) error { return o.claim(ctx, claim) })
}

// Finish proposes an outcome, follows the one that stands, and reports whether that is
// to publish. After an error it can be called again.
func Finish(ctx context.Context, job *jobdir.Job, proposal *messages.Outcome) (published bool, err error) {
	outcome, err := job.Decide(ctx, proposal)
	if errors.Is(err, jobdir.ErrUndecided) && !proposal.GetPublish() {
		// The disk may be full of the very files that an abort discards.
		outcome, err = proposal, nil
	}
	if err != nil {
		return false, err
	}
	return outcome.GetPublish(), eachOutput(job.Plan, func(index int32, o Output) error {
		if outcome.GetPublish() {
			if err := o.publish(ctx, winnersOf(job.Plan, outcome, index)); err != nil {
				return err
			}
		}
		return o.release(ctx)
	})
}

func winnersOf(plan *messages.Plan, outcome *messages.Outcome, output int32) []*messages.AttemptID {
	return slices.DeleteFunc(slices.Clone(outcome.GetWinners()), func(a *messages.AttemptID) bool {
		return !slices.Contains(plan.GetStages()[a.GetStage()].Targets(messages.Sink_KIND_OUTPUT), output)
	})
}
