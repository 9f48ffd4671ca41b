package client

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/troupe-mr/troupe/internal/history"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/messages"
)

// An Inspection is all that is known of a job, in Troupe's own messages. It is for troupe ui and --replay.
type Inspection struct {
	Status Status
	Plan   *messages.Plan
	// Properties has secrets hidden.
	Properties map[string]string
	// Ended holds attempts in order of their ends.
	Ended, Live []*messages.AttemptRecord

	term  int32
	final bool
}

// Inspect returns a job as it is now. Given an earlier inspection of it, it asks a cluster only for what is new.
func (c *Client) Inspect(ctx context.Context, id string, earlier *Inspection) (*Inspection, error) {
	if earlier != nil && earlier.final {
		return earlier, nil
	}
	status, dir, err := c.locate(ctx, id)
	if err != nil {
		return nil, err
	}
	if c.Embedded() {
		job, err := c.engine.shelf.Read(ctx, status.GetJob(), true)
		return inspectionOf(job), err
	} else if status.Ended() {
		if job, err := history.Read(ctx, dir, true); !errors.Is(err, fs.ErrNotExist) {
			return inspectionOf(job), err
		}
	}
	now := new(Inspection)
	if earlier != nil {
		*now = *earlier
	}
	if now.Status = statusOf(status); earlier == nil || earlier.Status.FailedAttempt != now.Status.FailedAttempt {
		job, err := jobdir.Load(ctx, dir)
		if err != nil {
			return nil, err
		}
		shown := history.Of(job, status, nil)
		now.Plan, now.Properties = shown.GetPlan(), shown.GetProperties()
	}
	return now, c.listAttempts(ctx, now)
}

func inspectionOf(job history.Job) *Inspection {
	live := slices.IndexFunc(job.Attempts, func(a *messages.AttemptRecord) bool { return a.GetState() == messages.AttemptStatus_STATE_RUNNING })
	if live < 0 {
		live = len(job.Attempts)
	}
	return &Inspection{
		Status: statusOf(job.GetStatus()), Plan: job.GetPlan(), Properties: job.GetProperties(),
		Ended: job.Attempts[:live], Live: job.Attempts[live:], final: job.GetStatus().Ended(),
	}
}

func (c *Client) listAttempts(ctx context.Context, now *Inspection) error {
	for {
		list, err := ask[*messages.AttemptList](ctx, c, &messages.ListAttempts{Job: now.Status.ID, Term: now.term, Known: int32(len(now.Ended))})
		if errors.Is(err, ErrNoSuchJob) { // it has just ended
			now.Live = nil
			return nil
		} else if err != nil {
			return err
		}
		now.term, now.Live = list.GetTerm(), list.GetLive()
		if now.Ended = slices.Concat(now.Ended[:min(int(list.GetFirst()), len(now.Ended))], list.GetEnded()); !list.GetMore() {
			return nil
		}
	}
}
