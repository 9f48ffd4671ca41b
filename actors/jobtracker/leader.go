package jobtracker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/registry"
	"github.com/troupe-mr/troupe/internal/roster"
	"github.com/troupe-mr/troupe/messages"
)

const (
	fenceInterval     = 3 * time.Second
	maxExpiryInterval = time.Hour
)

// ErrNoHome is one reason for a JobTracker to stop, and registry.ErrFenced another.
var ErrNoHome = errors.New("this node cannot use the home, and so cannot lead")

// begin records a new epoch before anything else is done in it, and takes up the queued jobs.
func (t *jobTracker) begin(c *supervise.Context) {
	var epoch int32
	supervise.Call(c, func(ctx context.Context) (queued []string, err error) {
		if epoch, err = t.Registry.BeginEpoch(ctx, t.Node); err != nil {
			return nil, err
		}
		return t.Registry.Queued(ctx)
	}, func(queued []string, err error) {
		if err != nil {
			c.Exit(fmt.Errorf("%w: %w", ErrNoHome, err))
			return
		}
		c.Log.Info().Int32("epoch", epoch).Int("jobs", len(queued)).Msg("leading")
		t.epoch, t.roster = epoch, roster.New(epoch, !t.Alone)
		t.startScheduler(c)
		for _, id := range queued {
			t.admit(c, &runningJob{id: id, queued: true})
		}
		// An embedded node's tracker and clients are never gone, though a debugger may hold them up.
		if !t.Embedded() {
			t.startChores(c)
		}
		c.Send(c.Parent(), &messages.Prompt{})
	})
}

func (t *jobTracker) startChores(c *supervise.Context) {
	c.Every(roster.TickInterval, func() {
		for _, effect := range t.roster.Tick() {
			t.route(c, effect)
		}
		t.answerDescribe(c)
	})
	c.Every(time.Second, t.dropSilentWatchers)
	if t.Observe != nil {
		c.Every(time.Second, func() {
			t.Observe(t.clusterInfo())
			t.Observe(&messages.JobList{Jobs: t.running()})
		})
	}
	c.Repeat(fenceInterval, func(ctx context.Context) error { return t.Registry.CheckEpoch(ctx, t.epoch) }, func(err error) {
		if errors.Is(err, registry.ErrFenced) {
			c.Exit(err)
		}
	})
	c.Repeat(min(t.Retention/4, maxExpiryInterval), t.expire, func(err error) {
		if err != nil {
			c.Log.Warn().Err(err).Msg("could not remove expired jobs")
		}
	})
}

func (t *jobTracker) expire(ctx context.Context) error {
	return t.Registry.Expire(ctx, time.Now().Add(-t.Retention))
}

// drain is asked every second. It answers once the jobs that ran at first have ended, or have no node left to run on.
func (t *jobTracker) drain(c *supervise.Context, m *messages.Drain) {
	if t.awaited == nil {
		t.awaited = slices.Collect(maps.Keys(t.jobs))
	}
	if len(t.trackers) == 0 || !slices.ContainsFunc(t.awaited, func(id string) bool { return t.jobs[id] != nil }) {
		c.Request(c.Parent(), m)
	}
}
