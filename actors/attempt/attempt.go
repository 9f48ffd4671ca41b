// Package attempt holds the steps that a MapTask and a ReduceTask share: prepare, run, ask to commit, commit.
package attempt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/fetchlist"
	"github.com/troupe-mr/troupe/internal/task"
	"github.com/troupe-mr/troupe/messages"
)

const pulseInterval = 250 * time.Millisecond

// Steps takes an attempt through its life inside an actor, and reports to that actor's parent.
type Steps struct {
	Host  *task.Host
	Order *messages.RunAttempt
	// Attempt is set once it has been prepared, and for a reducer so is Fetches.
	Attempt *task.Attempt
	Fetches *fetchlist.List

	pulses  int64
	written bool // it has run, and has files to commit
	granted bool
}

// Restarts counts the task's earlier attempts.
func (s *Steps) Restarts() int { return int(s.Order.GetLaunch().GetAttempt().GetNumber()) }

// Prepare loads what the attempt needs, then calls next.
func (s *Steps) Prepare(c *supervise.Context, next func()) {
	supervise.Call(c, func(ctx context.Context) (*task.Attempt, error) { return s.Host.Prepare(ctx, s.Order) }, func(a *task.Attempt, err error) {
		if s.Attempt = a; err != nil {
			s.Fail(c, err)
			return
		}
		c.Every(pulseInterval, func() {
			if a.Pulse.Take() {
				s.pulses++
				s.Report(c)
			}
		})
		next()
	})
}

// Report tells how the attempt stands.
func (s *Steps) Report(c *supervise.Context) {
	status := &messages.AttemptStatus{Attempt: s.Attempt.ID, State: messages.AttemptStatus_STATE_RUNNING, Activity: s.Attempt.Activity()}
	if s.written {
		status.State = messages.AttemptStatus_STATE_COMMIT_PENDING
	}
	s.send(c, status)
}

func (s *Steps) send(c *supervise.Context, status *messages.AttemptStatus) {
	status.Pulses, status.Note = s.pulses, s.Attempt.Note()
	if s.Fetches != nil {
		status.Fetched, status.Consumed, status.Complaints = s.Fetches.Complete(), s.Fetches.Consumed, s.Fetches.Complaints
	}
	c.Send(c.Parent(), status)
}

// Run runs the attempt, then ends it or asks to commit.
func (s *Steps) Run(c *supervise.Context) {
	c.Go(s.Attempt.Run, func(err error) {
		if s.written = err == nil && s.Attempt.NeedsCommit(); s.written {
			s.Report(c)
		} else {
			s.end(c, err)
		}
	})
}

// Commit takes a grant, which may be a repeat, or one for an earlier attempt.
func (s *Steps) Commit(c *supervise.Context, grant *messages.CommitGranted) {
	if s.written && !s.granted && grant.GetAttempt().Key() == s.Attempt.ID.Key() {
		s.granted = true
		c.Go(s.Attempt.Commit, func(err error) { s.end(c, err) })
	}
}

func (s *Steps) end(c *supervise.Context, err error) {
	if err != nil {
		s.Fail(c, err)
		return
	}
	s.send(c, s.Attempt.Succeeded())
	c.Exit(nil)
}

// Fail ends the attempt and its actor.
func (s *Steps) Fail(c *supervise.Context, err error) {
	status := &messages.AttemptStatus{Attempt: s.Order.GetLaunch().GetAttempt(), State: messages.AttemptStatus_STATE_FAILED, Failure: failure.Describe(err)}
	if s.Attempt != nil {
		status.Activity = s.Attempt.Activity()
	}
	if status.GetFailure().GetUnusable() != nil {
		status.Complaints = []*messages.Failure{status.GetFailure()}
	}
	if len(status.GetComplaints()) > 0 || status.GetFailure().GetBadRecord() > 0 || errors.Is(err, supervise.ErrInjected) {
		status.State = messages.AttemptStatus_STATE_EXCUSED
	}
	c.Send(c.Parent(), status)
	c.Exit(nil)
}

// Orphaned returns the last status of an attempt that an actor has left unfinished.
func Orphaned(id *messages.AttemptID, stopped supervise.ChildStopped) *messages.AttemptStatus {
	if errors.Is(stopped.Err, supervise.ErrInjected) {
		return &messages.AttemptStatus{Attempt: id, State: messages.AttemptStatus_STATE_EXCUSED}
	}
	cause := errors.Join(fmt.Errorf("the actor %s stopped", stopped.PID.GetId()), stopped.Err)
	return &messages.AttemptStatus{Attempt: id, State: messages.AttemptStatus_STATE_KILLED, Failure: failure.Describe(cause)}
}
