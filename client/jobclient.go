package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/messages"
)

// A jobClient is the JobClient actor: it stages one job, submits it and follows it to its end.
type jobClient struct {
	client  *Client
	request Request
	// notify gets each Status, and then Ended.
	notify func(*supervise.Context, supervise.Message)

	id string // empty until the job has been staged
	// attached says that the job is another's submission.
	attached        bool
	caller          *actor.PID
	home            string
	cancelStaging   context.CancelFunc
	killed          bool
	accepted, ended bool
	concluding      bool
}

func (j *jobClient) Receive(c *supervise.Context) {
	if j.concluding {
		return
	}
	switch m := c.Message().(type) {
	case *actor.Started:
		if j.caller = c.Start("caller", j.client.newCaller()); j.attached {
			j.ask(c)
		} else {
			c.Send(j.caller, &messages.DescribeCluster{})
		}
	case *messages.ClusterInfo:
		j.stage(c, m)
	case *messages.JobStatus:
		j.accepted, j.ended = true, m.Ended()
		if j.notify(c, statusOf(m)); m.Ended() {
			j.conclude(c, resultOf(m), errorOf(m))
		}
	case *messages.Refusal:
		j.conclude(c, nil, refusalError{m})
	case Kill:
		j.kill(c)
	case leave:
		if j.client.Embedded() || j.id == "" {
			j.kill(c)
		} else {
			j.conclude(c, nil, errClosed)
		}
	case supervise.ChildStopped:
		j.lost(c, m.Err)
	}
}

func (j *jobClient) stage(c *supervise.Context, cluster *messages.ClusterInfo) {
	if j.cancelStaging != nil { // the question was answered twice
		return
	}
	c.Send(j.caller, hush{})
	var staging context.Context
	staging, j.cancelStaging = context.WithCancel(c.Life())
	j.home = cluster.GetHome()
	supervise.Call(c, func(context.Context) (string, error) { return j.client.stage(staging, j.request, cluster) }, func(id string, err error) {
		switch j.id = id; {
		case err != nil && j.killed:
			j.conclude(c, nil, ErrKilled)
		case err != nil:
			j.conclude(c, nil, err)
		case j.caller == nil:
			j.conclude(c, nil, errors.New("lost the JobTracker while staging the job"))
		default:
			j.ask(c)
		}
	})
}

func (j *jobClient) ask(c *supervise.Context) {
	request := &messages.FollowJob{Job: j.id}
	if j.killed {
		request.Action = messages.FollowJob_ACTION_KILL
	} else if !j.attached {
		request.Action = messages.FollowJob_ACTION_SUBMIT
	}
	c.Send(j.caller, request)
}

func (j *jobClient) kill(c *supervise.Context) {
	switch j.killed = true; {
	case j.id != "":
		j.ask(c)
	case j.cancelStaging != nil:
		j.cancelStaging()
	default:
		j.conclude(c, nil, ErrKilled)
	}
}

func (j *jobClient) lost(c *supervise.Context, err error) {
	switch j.caller = nil; {
	case j.id == "" && j.cancelStaging != nil: // staging sees to it when it ends
	case j.id == "" || j.attached || j.client.Embedded():
		j.conclude(c, nil, err)
	default:
		j.conclude(c, nil, fmt.Errorf("%w; the job %s may still run, and holds its outputs: use troupe job wait or troupe job kill", err, j.id))
	}
}

// conclude clears away what is this client's to clear, and says how the job went.
func (j *jobClient) conclude(c *supervise.Context, result *Result, err error) {
	j.concluding = true
	_, refused := errors.AsType[refusalError](err)
	c.Go(func(ctx context.Context) error {
		switch {
		case j.id == "" || j.attached:
		case j.client.Embedded():
			return j.client.engine.clear(context.WithoutCancel(ctx), j.id, err == nil)
		case refused && !j.accepted && j.request.Key == "":
			return discard(ctx, jobdir.Dir(j.home, j.id))
		case j.ended && err != nil:
			// An output that the nodes do not see has a claim that only this side can give back.
			_, _ = commit.Abandon(ctx, jobdir.Dir(j.home, j.id))
		}
		return nil
	}, func(clearErr error) {
		if clearErr != nil {
			err = mergeErrors(err, clearErr)
		}
		j.notify(c, Ended{result, err})
		c.Exit(nil)
	})
}

// mergeErrors does not say twice what clearing up has only run into again.
func mergeErrors(err, clearErr error) error {
	if strings.HasPrefix(clearErr.Error(), err.Error()) {
		return clearErr
	}
	return errors.Join(err, clearErr)
}
