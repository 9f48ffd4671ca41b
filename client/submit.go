package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/task"
	"github.com/troupe-mr/troupe/messages"
)

// A Definition is a job that can be submitted: what mr.Define returns.
type Definition interface {
	// Describe gives the plan for some arguments, at the client.
	Describe(args []string, properties config.Properties) (*messages.Plan, error)
	// Load gives the functions of that plan, where its tasks run.
	Load(*jobdir.Job) (task.Program, error)
}

// A Request is one submission of a job.
type Request struct {
	Job  Definition
	Args []string
	// Properties override the client's.
	Properties map[string]string
	// Reducers is the number of reduce tasks of each shuffle that does not set its own. Zero lets Troupe choose.
	Reducers int
	// Overwrite lets each output replace an earlier job's, once this job has succeeded.
	Overwrite bool
	// MaxBadRecords is how many input records a map's function may fail on. They are kept beside the first output, in OUT.rejected.
	MaxBadRecords int
	// Chaos, if set, keeps killing the job's actors while it runs.
	Chaos *Chaos
	// Key makes a submission to a cluster safe to repeat: if a job has had this key, the
	// request attaches to that job, whatever became of it. With another job or other Args it is refused.
	Key string
	// Profile, if set, gets the CPU profile of each attempt, once the job has ended.
	Profile *Profile
	// Progress, if set, is called with each status of the job. It must not block.
	Progress func(Status)
}

// Run submits a job and waits for it. If ctx ends first, the job is killed.
func (c *Client) Run(ctx context.Context, request Request) (*Result, error) {
	job, err := c.Submit(ctx, request)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, job.Kill)()
	result, err := job.Wait(context.WithoutCancel(ctx))
	return result, withCause(ctx, err)
}

// withCause lets errors.Is find the reason why a job was killed.
func withCause(ctx context.Context, err error) error {
	if errors.Is(err, ErrKilled) && ctx.Err() != nil {
		return fmt.Errorf("%w: %w", err, context.Cause(ctx))
	}
	return err
}

// Submit checks a job's inputs, claims its outputs and queues it. Only that much depends on ctx.
func (c *Client) Submit(ctx context.Context, request Request) (*Job, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return c.follow(ctx, &jobClient{client: c, request: request}, request.Progress, (*Job).Kill)
}

// Attach finds a job of a cluster, which may have ended, by its id. Progress may be nil.
func (c *Client) Attach(ctx context.Context, id string, progress func(Status)) (*Job, error) {
	id, err := c.fullID(ctx, id)
	if err != nil {
		return nil, err
	}
	return c.follow(ctx, &jobClient{client: c, id: id, attached: true}, progress, func(job *Job) { job.root.Send(leave{}) })
}

// Kill kills a job of a cluster, and returns how it ended. It also frees the outputs
// of a job whose client died before it was submitted.
func (c *Client) Kill(ctx context.Context, id string) (Status, error) {
	id, err := c.fullID(ctx, id)
	if err != nil {
		return Status{}, err
	}
	job, err := c.follow(ctx, &jobClient{client: c, id: id, attached: true, killed: true}, nil, func(job *Job) { job.root.Send(leave{}) })
	if err != nil {
		return Status{}, err
	}
	if _, err := job.Wait(ctx); job.Status().State == Running {
		return Status{}, err
	}
	return job.Status(), nil
}

// follow starts a JobClient, and returns when the JobTracker has told of its job.
func (c *Client) follow(ctx context.Context, follower *jobClient, progress func(Status), cancel func(*Job)) (*Job, error) {
	job, accepted := new(Job), make(chan struct{})
	notify := func(_ *supervise.Context, event supervise.Message) {
		switch e := event.(type) {
		case Status:
			if job.status.Swap(&e) == nil {
				job.ID = e.ID
				close(accepted)
			}
			if progress != nil {
				progress(e)
			}
		case Ended:
			job.ended = e
		}
	}
	var err error
	if job.root, err = c.start(&keeper{job: follower, notify: notify}); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { cancel(job) })()
	select {
	case <-accepted:
	case <-job.root.Done():
		if job.status.Load() == nil {
			_, err := job.outcome()
			return nil, withCause(ctx, err)
		}
	}
	return job, nil
}

// Props returns the JobClient actor for a request, to be spawned by an actor of your own
// system. It sends its parent a Status whenever there is news, then Ended, and stops.
// Send it Kill to kill the job; if it is only stopped, the job goes on.
func (c *Client) Props(request Request) *actor.Props {
	return c.system.Props(func() supervise.Actor {
		return &keeper{job: &jobClient{client: c, request: request}, notify: func(c *supervise.Context, event supervise.Message) { c.Send(c.Parent(), event) }}
	})
}

// Kill is the message that has a JobClient kill its job.
type Kill struct{}

// Ended is a JobClient's last message: what Job.Wait returns.
type Ended struct {
	Result *Result
	Err    error
}
