package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/messages"
)

// A jobClient is the JobClient actor: it stages one job, submits it and follows it to its end. It sends
// its parent each Status, and then Ended. If it fails, its state serves the next, which attaches again.
type jobClient struct {
	client  *Client
	request Request
	life    context.Context //nolint:containedctx // Its parent's, so that staging outlives a failure.

	id string // empty until the job has been staged
	// attached says that the job is another's submission.
	attached        bool
	caller          *actor.PID
	home            string
	cancelStaging   context.CancelFunc
	killed          bool
	accepted, ended bool
	// These are set once each has begun. They wait for its end.
	staged    func() (string, error)
	concluded func() Ended
}

func (*jobClient) Kind() supervise.Kind { return supervise.JobClient }

func (j *jobClient) Receive(c *supervise.Context) {
	if _, started := c.Message().(*actor.Started); started {
		j.begin(c)
	}
	if j.concluded != nil {
		return
	}
	switch m := c.Message().(type) {
	case *messages.ClusterInfo:
		j.stage(c, m)
	case *messages.JobStatus:
		j.accepted, j.ended = true, m.Ended()
		if c.Send(c.Parent(), statusOf(m)); m.Ended() {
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

func (j *jobClient) begin(c *supervise.Context) {
	if j.concluded != nil {
		j.awaitConclusion(c)
		return
	}
	switch j.caller = c.Start("caller", j.client.newCaller()); {
	case j.id != "":
		j.ask(c)
	case j.staged != nil:
		j.awaitStaging(c)
	default:
		c.Send(j.caller, &messages.DescribeCluster{})
	}
}

func (j *jobClient) stage(c *supervise.Context, cluster *messages.ClusterInfo) {
	if j.cancelStaging != nil { // the question was answered twice
		return
	}
	c.Send(j.caller, hush{})
	var staging context.Context
	staging, j.cancelStaging = context.WithCancel(j.life)
	j.home = cluster.GetHome()
	j.staged = sync.OnceValues(func() (string, error) { return j.client.stage(staging, j.request, cluster) })
	j.awaitStaging(c)
}

func (j *jobClient) awaitStaging(c *supervise.Context) {
	supervise.Call(c, func(context.Context) (string, error) { return j.staged() }, func(id string, err error) {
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
	log := c.Log
	j.concluded = sync.OnceValue(func() Ended {
		if profile := j.request.Profile; profile != nil && j.ended {
			if err := profile.collect(j.life, jobdir.Dir(j.home, j.id)); err != nil {
				log.Warn().Err(err).Msg("the profile lacks some attempts")
			}
		}
		if clearErr := j.clear(err); clearErr != nil {
			err = mergeErrors(err, clearErr)
		}
		return Ended{result, err}
	})
	j.awaitConclusion(c)
}

func (j *jobClient) awaitConclusion(c *supervise.Context) {
	supervise.Call(c, func(context.Context) (Ended, error) { return j.concluded(), nil }, func(ended Ended, err error) {
		if err == nil {
			c.Send(c.Parent(), ended)
		}
		c.Exit(err)
	})
}

func (j *jobClient) clear(cause error) error {
	switch _, refused := errors.AsType[refusalError](cause); {
	case j.id == "" || j.attached:
	case j.client.Embedded():
		return j.client.engine.clear(context.WithoutCancel(j.life), j.id, cause == nil)
	case refused && !j.accepted && j.request.Key == "":
		return discard(j.life, jobdir.Dir(j.home, j.id))
	case j.ended && cause != nil:
		// An output that the nodes do not see has a claim that only this side can give back.
		_, _ = commit.Abandon(j.life, jobdir.Dir(j.home, j.id))
	}
	return nil
}

// mergeErrors does not say twice what clearing up has only run into again.
func mergeErrors(err, clearErr error) error {
	if err == nil || strings.HasPrefix(clearErr.Error(), err.Error()) {
		return clearErr
	}
	return errors.Join(err, clearErr)
}
