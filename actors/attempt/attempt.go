// Package attempt holds the steps that a MapTask and a ReduceTask share: prepare, run, ask to commit, commit.
package attempt

import (
	"context"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/task"
	"github.com/troupe-mr/troupe/messages"
)

// Steps takes an attempt through its life inside an actor, and reports to that actor's parent.
type Steps struct {
	Host  *task.Host
	Order *messages.RunAttempt
	// Attempt is set once it has been prepared.
	Attempt *task.Attempt

	awaitingGrant bool
}

// Prepare loads what the attempt needs, then calls next.
func (s *Steps) Prepare(c *supervise.Context, next func()) {
	supervise.Call(c, func(ctx context.Context) (*task.Attempt, error) { return s.Host.Prepare(ctx, s.Order) }, func(a *task.Attempt, err error) {
		if s.Attempt = a; err != nil {
			s.Fail(c, err)
		} else {
			next()
		}
	})
}

// Run runs the attempt, then ends it or asks to commit.
func (s *Steps) Run(c *supervise.Context) {
	c.Go(s.Attempt.Run, func(err error) {
		if s.awaitingGrant = err == nil && s.Attempt.NeedsCommit(); s.awaitingGrant {
			c.Send(c.Parent(), &messages.AttemptStatus{Attempt: s.Attempt.ID, State: messages.AttemptStatus_STATE_COMMIT_PENDING})
		} else {
			s.end(c, err)
		}
	})
}

// Commit takes a grant, which may be a repeat, or one for an earlier attempt.
func (s *Steps) Commit(c *supervise.Context, grant *messages.CommitGranted) {
	if s.awaitingGrant && grant.GetAttempt().Key() == s.Attempt.ID.Key() {
		s.awaitingGrant = false
		c.Go(s.Attempt.Commit, func(err error) { s.end(c, err) })
	}
}

func (s *Steps) end(c *supervise.Context, err error) {
	if err != nil {
		s.Fail(c, err)
		return
	}
	c.Send(c.Parent(), s.Attempt.Succeeded())
	c.Exit(nil)
}

// Fail ends the attempt and its actor.
func (s *Steps) Fail(c *supervise.Context, err error) {
	c.Send(c.Parent(), &messages.AttemptStatus{
		Attempt: s.Order.GetLaunch().GetAttempt(), State: messages.AttemptStatus_STATE_FAILED, Failure: failure.Describe(err),
	})
	c.Exit(nil)
}
