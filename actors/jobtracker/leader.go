package jobtracker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/actors/tasktracker"
	"github.com/troupe-mr/troupe/messages"
)

const (
	fenceInterval     = 3 * time.Second
	maxExpiryInterval = time.Hour
)

// ErrFenced is why a JobTracker stops when a later one has begun.
var ErrFenced = errors.New("a later leader has taken over")

// begin records a cluster's new epoch before anything else is done in it, and takes up the queued jobs.
func (t *jobTracker) begin(c *supervise.Context) {
	if t.Registry == nil {
		t.lead(c, 0)
		return
	}
	var epoch int32
	supervise.Call(c, func(ctx context.Context) (queued []string, err error) {
		if epoch, err = t.Registry.BeginEpoch(ctx, t.Node); err != nil {
			return nil, err
		}
		return t.Registry.Queued(ctx)
	}, func(queued []string, err error) {
		if err != nil {
			c.Exit(fmt.Errorf("begin an epoch: %w", err))
			return
		}
		c.Log.Info().Int32("epoch", epoch).Int("jobs", len(queued)).Msg("leading")
		t.lead(c, epoch)
		for _, id := range queued {
			t.admit(c, id, false)
		}
		c.Every(tasktracker.HeartbeatInterval, func() {
			for _, effect := range t.roster.Tick() {
				t.route(c, effect)
			}
		})
		c.Repeat(fenceInterval, t.checkFence, func(err error) {
			if errors.Is(err, ErrFenced) {
				c.Exit(err)
			}
		})
		c.Repeat(min(t.Retention/4, maxExpiryInterval), t.expire, func(err error) {
			c.Log.Warn().Err(err).Msg("could not remove expired jobs")
		})
		c.Send(c.Parent(), &messages.Prompt{})
	})
}

func (t *jobTracker) checkFence(ctx context.Context) error {
	fenced, err := t.Registry.Fenced(ctx, t.epoch)
	if fenced {
		return ErrFenced
	}
	return err
}

func (t *jobTracker) expire(ctx context.Context) error {
	return t.Registry.Expire(ctx, time.Now().Add(-t.Retention))
}
