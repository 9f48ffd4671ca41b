// Package task runs one attempt: from a source, through a stage's function, to its sinks.
package task

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/troupe-mr/troupe/internal/arena"
	"github.com/troupe-mr/troupe/internal/blob"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/identity"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/shuffle"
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
	source  shuffle.Source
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
		order: order, program: h.program, source: h.source, dir: filepath.Join(order.GetLocalDir(), id.Name()), cpuAtStart: cpuTime(),
		activity: activity{born: time.Now()}, summary: &messages.Activity{ShuffledBytes: map[int32]int64{}},
	}
	if a.startProfile(); a.Stage.ReadsShuffle() {
		a.activity.enter(messages.Activity_Phase_KIND_COPY)
	} else {
		a.activity.enter(messages.Activity_Phase_KIND_MAP)
	}
	a.budget = a.divideMemory(int(order.GetMemoryBytes()))
	if h.job.Settings.MaxBadRecords > 0 && !a.Stage.ReadsShuffle() {
		a.Screen = newScreen(a)
	}
	return a, os.Mkdir(a.dir, 0o700)
}

func (h *Host) loadJob(ctx context.Context, order *messages.RunAttempt) error {
	job, err := jobdir.Load(ctx, order.GetJobDir())
	if err != nil {
		return err
	}
	if h.source, err = mapOutputSource(order, job); err != nil {
		return err
	}
	for _, resource := range job.Plan.GetResources() {
		if order.GetCacheDir() != "" {
			if resource.Path, err = blob.Cache(ctx, order.GetCacheDir(), resource.GetPath()); err != nil {
				return err
			}
		}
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

func mapOutputSource(order *messages.RunAttempt, job *jobdir.Job) (shuffle.Source, error) {
	local := shuffle.Local(order.GetLocalDir())
	if order.GetCredentials() == nil {
		return local, nil
	}
	config, err := identity.Config(order.GetCredentials())
	if err != nil {
		return nil, err
	}
	remote := shuffle.Remote(config, time.Duration(job.Settings.ReadTimeoutMillis)*time.Millisecond)
	return func(ctx context.Context, output *messages.MapOutput, partition int) (*shuffle.Partition, error) {
		if output.GetTracker() == order.GetTracker() {
			return local(ctx, output, partition)
		}
		return remote(ctx, output, partition)
	}, nil
}
