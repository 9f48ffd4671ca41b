package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/link"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/leftovers"
	"github.com/troupe-mr/troupe/internal/submit"
	"github.com/troupe-mr/troupe/messages"
)

// A jobClient is the JobClient actor: it stages one job, submits it and follows it to its end.
type jobClient struct {
	job           *jobdir.Job
	home, scratch string
	dial          func() io.ReadWriteCloser
	accepted      chan struct{}
	progress      func(Progress)

	link      *actor.PID
	staging   sync.WaitGroup
	hold      *leftovers.Hold
	submitted bool
	status    *messages.JobStatus
	nodeErr   error
}

func (j *jobClient) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		j.link = c.Start("link", link.New(j.dial()))
		c.Send(j.link, &messages.DescribeCluster{})
	case *messages.ClusterInfo:
		j.stage(c, m)
	case *messages.JobStatus:
		j.follow(c, m)
	case *messages.KillJob:
		if j.submitted {
			c.Send(j.link, m)
		} else {
			c.Exit(ErrKilled)
		}
	case supervise.ChildStopped:
		c.Exit(fmt.Errorf("lost the JobTracker: %w", m.Err))
	}
}

func (j *jobClient) stage(c *supervise.Context, cluster *messages.ClusterInfo) {
	j.staging.Add(1)
	c.Go(func(ctx context.Context) (err error) {
		defer j.staging.Done()
		if j.hold, err = leftovers.Take(j.job.Dir, j.scratch); err != nil {
			return err
		}
		return submit.Stage(ctx, j.job, j.home, int(cluster.GetSlots()))
	}, func(err error) {
		if j.submitted = err == nil; j.submitted {
			c.Send(j.link, &messages.SubmitJob{Job: j.job.Plan.GetJob(), JobDir: j.job.Dir})
		} else {
			c.Exit(err)
		}
	})
}

func (j *jobClient) follow(c *supervise.Context, status *messages.JobStatus) {
	if j.status == nil {
		close(j.accepted)
	}
	if j.status = status; j.progress != nil {
		j.progress(progressOf(status))
	}
	if status.Ended() {
		c.Exit(nil)
	}
}

// conclude clears the job away once the actor has stopped, and says how it went.
func (j *jobClient) conclude(actorErr error) (*Result, error) {
	j.staging.Wait()
	ctx := context.Background()
	if j.status.GetState() == messages.JobStatus_STATE_SUCCEEDED {
		_ = j.hold.Remove(ctx) // the output is whole; a later run sweeps up
		return resultOf(j.status), nil
	}
	err := cmp.Or(j.nodeErr, actorErr, errorOf(j.status))
	if j.hold != nil {
		err = errors.Join(err, j.hold.Clear(ctx))
	}
	return nil, err
}
