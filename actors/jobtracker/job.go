package jobtracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/jobstate"
	"github.com/troupe-mr/troupe/messages"
)

// A jobActor feeds the machine of one run its events, and carries out the effects.
type jobActor struct {
	config    Config
	id        string
	run       jobdir.Run
	scheduler *actor.PID
	killed    bool
	// restarted says why this is not the first run. Such a job is on the queue, and must not be dropped.
	restarted string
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
	var start func() jobstate.Effects
	j.persist(c, func(ctx context.Context) (more patience, err error) {
		if ended, err = j.history(ctx); ended == nil && err == nil {
			start, err = j.accept(ctx)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, errForeign):
			return giveUp, err
		case j.restarted != "":
			return forever, err
		default:
			return aWhile, err
		}
	}, func(err error) {
		switch {
		case ended != nil:
			j.leave(c, ended)
		case err != nil && j.restarted != "":
			j.report(c, &messages.JobStatus{Job: j.id, State: messages.JobStatus_STATE_FAILED, Failure: failure.Describe(fmt.Errorf("the job's directory is gone: %w", err))})
		case errors.Is(err, fs.ErrNotExist):
			refusal := noSuchJob(j.id)
			refusal.Reason += fmt.Sprintf(". If it was just submitted: the leader %s does not see the client's files under the home %s, which must be storage that all share", j.config.Node, j.config.Home)
			j.leave(c, refusal)
		case err != nil:
			j.leave(c, &messages.Refusal{Reason: fmt.Sprint("the leader cannot take up ", j.id, ": ", err)})
		default:
			c.Log.Info().Str("job", j.id).Str("name", j.job.Plan.GetName()).Str("user", j.job.Plan.GetUser()).Msg("job started")
			j.apply(c, start())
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

// accept reads the job, and sees to it that a later leader would know of it. The actor must then call start.
func (j *jobActor) accept(ctx context.Context) (start func() jobstate.Effects, err error) {
	if j.job, err = jobdir.Load(ctx, jobdir.Dir(j.config.Home, j.id)); err != nil {
		return nil, err
	}
	if j.job.Plan.GetCluster() != j.config.Cluster {
		return nil, errForeign
	}
	splits, splitsErr := j.job.SplitMetaInfo(ctx)
	standing, outcomeErr := j.job.Outcome(ctx)
	if err = cmp.Or(splitsErr, outcomeErr); err == nil && j.config.Registry != nil {
		err = j.config.Registry.Enqueue(ctx, j.id)
	}
	return func() jobstate.Effects {
		switch j.machine = jobstate.New(j.job, j.run, splits); {
		case standing != nil:
			return j.machine.Resume(standing)
		case j.killed:
			return j.machine.Kill()
		case j.doom != nil:
			return j.machine.Fail(j.doom)
		default:
			return j.machine.Start()
		}
	}, err
}

func (j *jobActor) apply(c *supervise.Context, effects jobstate.Effects) {
	for _, effect := range effects {
		switch e := effect.(type) {
		case *messages.Demand:
			c.Send(j.scheduler, e)
		case *messages.Outcome:
			j.finish(c, e)
		case *messages.JobStatus:
			j.report(c, e)
		case *messages.Restart:
			j.leave(c, e)
		default:
			c.Send(c.Parent(), e)
		}
	}
}

// finish never gives up on a commit that has begun: nobody else would resume it.
func (j *jobActor) finish(c *supervise.Context, outcome *messages.Outcome) {
	var published bool
	j.persist(c, func(ctx context.Context) (more patience, err error) {
		switch published, err = commit.Finish(ctx, j.job, outcome); {
		case errors.Is(err, commit.ErrLost), errors.Is(err, commit.ErrExists) && !published:
			return giveUp, err
		case published:
			return forever, err
		default:
			return aWhile, err
		}
	}, func(err error) { j.apply(c, j.machine.Finished(published, err)) })
}

func (j *jobActor) report(c *supervise.Context, status *messages.JobStatus) {
	if status.Restarted = j.restarted; !status.Ended() {
		c.Request(c.Parent(), status)
		return
	}
	status.EndedUnixMs = time.Now().UnixMilli()
	c.Log.Info().Str("job", j.id).Stringer("state", status.GetState()).Msg("job ended")
	if j.config.Registry == nil {
		j.leave(c, status)
		return
	}
	j.persist(c, func(ctx context.Context) (patience, error) {
		return aWhile, j.config.Registry.Archive(ctx, status)
	}, func(err error) {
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
