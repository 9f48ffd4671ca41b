package jobtracker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/jobstate"
	"github.com/troupe-mr/troupe/messages"
)

const (
	storageAttempts = 5
	firstBackOff    = 250 * time.Millisecond
)

// A jobActor feeds the machine of one run its events, and carries out the effects.
type jobActor struct {
	config    Config
	id        string
	run       jobdir.Run
	scheduler *actor.PID
	killed    bool
	// doom, if set, fails the job without running it.
	doom error

	job     *jobdir.Job
	machine *jobstate.Machine // nil until the job has been read
}

func (j *jobActor) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		j.load(c)
	case *messages.FollowJob:
		if j.killed = true; j.machine != nil {
			j.apply(c, j.machine.Kill())
		}
	case *messages.JobReport:
		if j.machine != nil {
			j.apply(c, j.machine.Reported(m))
		}
	case *messages.Assignment:
		j.apply(c, j.machine.Assigned(m))
	case *messages.Preempt:
		j.apply(c, j.machine.Preempt())
	case *messages.TrackerLost:
		j.apply(c, j.machine.Lost(m.GetTracker()))
	}
}

func (j *jobActor) load(c *supervise.Context) {
	var ended *messages.JobStatus
	var splits *messages.SplitMetaInfo
	c.Go(func(ctx context.Context) error {
		return j.persist(ctx, func() (again bool, err error) {
			if ended, err = j.history(ctx); ended == nil && err == nil {
				splits, err = j.accept(ctx)
			}
			return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errForeign), err
		})
	}, func(err error) {
		switch {
		case ended != nil:
			j.leave(c, ended)
		case errors.Is(err, fs.ErrNotExist):
			refusal := noSuchJob(j.id)
			refusal.Reason += fmt.Sprintf(". If it was just submitted: the leader %s does not see the client's files under the home %s, which must be storage that all share", j.config.Node, j.config.Home)
			j.leave(c, refusal)
		case err != nil:
			j.leave(c, &messages.Refusal{Reason: fmt.Sprint("the leader cannot take up ", j.id, ": ", err)})
		default:
			j.start(c, splits)
		}
	})
}

// history returns the last status of a job that has already ended, and which may still be on the queue.
func (j *jobActor) history(ctx context.Context) (*messages.JobStatus, error) {
	if j.config.Registry == nil {
		return nil, nil
	}
	ended, err := j.config.Registry.Ended(ctx, j.id)
	if ended != nil {
		err = j.config.Registry.Archive(ctx, ended)
	}
	return ended, err
}

var errForeign = errors.New("it was not staged for this cluster")

// accept reads the job, and sees to it that a later leader would know of it.
func (j *jobActor) accept(ctx context.Context) (splits *messages.SplitMetaInfo, err error) {
	if j.job, err = jobdir.Load(ctx, jobdir.Dir(j.config.Home, j.id)); err != nil {
		return nil, err
	}
	if j.job.Plan.GetCluster() != j.config.Cluster {
		return nil, errForeign
	}
	if splits, err = j.job.SplitMetaInfo(ctx); err == nil && j.config.Registry != nil {
		err = j.config.Registry.Enqueue(ctx, j.id)
	}
	return splits, err
}

func (j *jobActor) start(c *supervise.Context, splits *messages.SplitMetaInfo) {
	c.Log.Info().Str("job", j.id).Str("name", j.job.Plan.GetName()).Str("user", j.job.Plan.GetUser()).Msg("job started")
	switch j.machine = jobstate.New(j.job, j.run, splits); {
	case j.killed:
		j.apply(c, j.machine.Kill())
	case j.doom != nil:
		j.apply(c, j.machine.Fail(j.doom))
	default:
		j.apply(c, j.machine.Start())
	}
}

func (j *jobActor) apply(c *supervise.Context, effects jobstate.Effects) {
	for _, effect := range effects {
		switch e := effect.(type) {
		case *messages.Demand:
			c.Send(j.scheduler, e)
		case *messages.Outcome:
			var published bool
			c.Go(func(ctx context.Context) error { return j.finish(ctx, e, &published) },
				func(err error) { j.apply(c, j.machine.Finished(published, err)) })
		case *messages.JobStatus:
			j.report(c, e)
		case *messages.Restart:
			j.leave(c, e)
		default:
			c.Send(c.Parent(), e)
		}
	}
}

// finish tries again while a commit is left to resume.
func (j *jobActor) finish(ctx context.Context, outcome *messages.Outcome, published *bool) error {
	return j.persist(ctx, func() (again bool, err error) {
		*published, err = commit.Finish(ctx, j.job, outcome)
		return *published && !errors.Is(err, commit.ErrLost), err
	})
}

// persist rides out a short failure of a cluster's storage. An embedded job has its client to tell at once.
func (j *jobActor) persist(ctx context.Context, try func() (again bool, err error)) error {
	for attempt := 1; ; attempt++ {
		again, err := try()
		if err == nil || !again || j.config.Registry == nil || attempt == storageAttempts {
			return err
		}
		select {
		case <-time.After(firstBackOff << attempt):
		case <-ctx.Done():
			return err
		}
	}
}

func (j *jobActor) report(c *supervise.Context, status *messages.JobStatus) {
	if !status.Ended() {
		c.Request(c.Parent(), status)
		return
	}
	status.EndedUnixMs = time.Now().UnixMilli()
	c.Log.Info().Str("job", j.id).Stringer("state", status.GetState()).Msg("job ended")
	if j.config.Registry == nil {
		j.leave(c, status)
		return
	}
	c.Go(func(ctx context.Context) error { return j.config.Registry.Archive(ctx, status) }, func(err error) {
		if err != nil {
			c.Log.Warn().Err(err).Str("job", j.id).Msg("could not write the job's history")
		}
		j.leave(c, status)
	})
}

func (j *jobActor) leave(c *supervise.Context, lastWord supervise.Message) {
	c.Request(c.Parent(), lastWord)
	c.Exit(nil)
}
