package jobtracker

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/jobstate"
	"github.com/troupe-mr/troupe/messages"
)

// A jobActor feeds one job's machine its events, and carries out the effects.
type jobActor struct {
	submission *messages.SubmitJob
	scheduler  *actor.PID
	job        *jobdir.Job
	machine    *jobstate.Machine // nil until the job has been read
	killed     bool
}

func (j *jobActor) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		supervise.Call(c, j.load, func(machine *jobstate.Machine, err error) { j.start(c, machine, err) })
	case *messages.KillJob:
		if j.killed = true; j.machine != nil {
			j.apply(c, j.machine.Kill())
		}
	case *messages.JobReport:
		if j.machine != nil {
			j.apply(c, j.machine.Reported(m))
		}
	case *messages.Assignment:
		j.apply(c, j.machine.Assigned(m))
	}
}

func (j *jobActor) load(ctx context.Context) (machine *jobstate.Machine, err error) {
	if j.job, err = jobdir.Load(ctx, j.submission.GetJobDir()); err != nil {
		return nil, err
	}
	splits, err := j.job.SplitMetaInfo(ctx)
	if err != nil {
		return nil, err
	}
	return jobstate.New(j.job, splits), nil
}

func (j *jobActor) start(c *supervise.Context, machine *jobstate.Machine, err error) {
	switch j.machine = machine; {
	case err != nil:
		j.apply(c, jobstate.Effects{&messages.JobStatus{Job: j.submission.GetJob(), State: messages.JobStatus_STATE_FAILED, Failure: failure.Describe(err)}})
	case j.killed:
		j.apply(c, machine.Kill())
	default:
		j.apply(c, machine.Start())
	}
}

func (j *jobActor) apply(c *supervise.Context, effects jobstate.Effects) {
	for _, effect := range effects {
		switch e := effect.(type) {
		case *messages.Demand:
			c.Send(j.scheduler, e)
		case *messages.Outcome:
			supervise.Call(c, func(ctx context.Context) (bool, error) { return commit.Finish(ctx, j.job, e) },
				func(published bool, err error) { j.apply(c, j.machine.Finished(published, err)) })
		case *messages.JobStatus:
			if c.Send(c.Parent(), e); e.Ended() {
				c.Exit(nil)
			}
		default:
			c.Send(c.Parent(), e)
		}
	}
}
