// Package task runs one attempt: from a source, through a stage's function, to its sinks.
package task

import (
	"context"
	"os"
	"path/filepath"

	"github.com/troupe-mr/troupe/internal/arena"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/messages"
)

// A Program runs the function of an attempt's stage.
type Program func(*Attempt) error

// A Loader rebuilds the program of a job.
type Loader func(*jobdir.Job) (Program, error)

// A Host holds what the attempts of one job share in one task process. They run one at a time.
type Host struct {
	Load Loader
	// OwnsProcess says that the process ends with the host, and so may keep memory mapped.
	OwnsProcess bool

	job     *jobdir.Job
	program Program
	memory  *arena.Arena
}

// Prepare readies an attempt.
func (h *Host) Prepare(ctx context.Context, order *messages.RunAttempt) (*Attempt, error) {
	if h.job == nil {
		if err := h.loadJob(ctx, order); err != nil {
			return nil, err
		}
	}
	h.memory.Reset()
	id := order.GetLaunch().GetAttempt()
	a := &Attempt{
		Job: h.job, ID: id, Stage: h.job.Plan.GetStages()[id.GetStage()], Memory: h.memory, Counters: counters.Set{},
		order: order, program: h.program, dir: filepath.Join(order.GetLocalDir(), id.Name()), cpuAtStart: cpuTime(),
	}
	a.budget = divideMemory(int(order.GetMemoryBytes()), a.Stage)
	return a, os.Mkdir(a.dir, 0o700)
}

func (h *Host) loadJob(ctx context.Context, order *messages.RunAttempt) error {
	job, err := jobdir.Load(ctx, order.GetJobDir())
	if err != nil {
		return err
	}
	err = failure.Catch(func() (err error) {
		h.program, err = h.Load(job)
		return err
	})
	if err != nil {
		return failure.Permanent(err)
	}
	if h.OwnsProcess {
		if h.memory, err = arena.Map(int(order.GetMemoryBytes())); err != nil {
			return err
		}
	}
	h.job = job
	return nil
}
