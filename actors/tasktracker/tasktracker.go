// Package tasktracker is the actor that runs a node's slots: it sends heartbeats, follows the orders
// that they bring back, and owns the node's scratch files. Its decisions are made in package trackerstate.
package tasktracker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/actors/attempt"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/actors/taskrunner"
	"github.com/troupe-mr/troupe/internal/trackerstate"
	"github.com/troupe-mr/troupe/messages"
)

// A scratch disk with less room than this is full.
const leastFreeBytes = 32 << 20

// Config describes a TaskTracker.
type Config struct {
	Launch taskrunner.Launcher
	// Leader returns the JobTracker, or nil while there is none.
	Leader func() *actor.PID
	// Interval is the longest time between heartbeats.
	Interval time.Duration
	// Observe, if set, gets each Heartbeat, and each attempt's last AttemptStatus.
	Observe func(proto.Message)
}

type taskTracker struct {
	Config
	machine *trackerstate.Machine
	runners map[int]*actor.PID
	numbers map[string]int // of the runners, by actor id
}

// New returns a TaskTracker, which takes over the machine from any that has stopped.
func New(machine *trackerstate.Machine, config Config) supervise.Actor {
	return &taskTracker{config, machine, map[int]*actor.PID{}, map[string]int{}}
}

func (*taskTracker) Kind() supervise.Kind { return supervise.TaskTracker }

func (t *taskTracker) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		t.apply(c, t.machine.Start())
		c.Every(t.Interval, func() { t.apply(c, t.machine.Beat()) })
		c.Repeat(trackerstate.HeartbeatInterval, t.checkDisk, func(err error) { t.machine.DiskFull = err != nil })
	case *messages.Prompt:
		t.apply(c, t.machine.Beat())
	case *messages.Orders:
		t.apply(c, t.machine.Follow(m))
	case *messages.Drain:
		t.apply(c, t.machine.Drain())
	case *messages.AttemptStatus:
		if m.Ended() && t.Observe != nil {
			t.Observe(m)
		}
		t.apply(c, t.machine.Reported(t.numbers[c.Sender().GetId()], m))
	case supervise.ChildStopped:
		number := t.numbers[m.PID.GetId()]
		delete(t.numbers, m.PID.GetId())
		delete(t.runners, number)
		t.apply(c, t.machine.Stopped(number, attempt.Orphaned(nil, m)))
	}
}

func (t *taskTracker) checkDisk(context.Context) error {
	var stat unix.Statfs_t
	if unix.Statfs(t.machine.LocalDir, &stat) == nil && stat.Bavail*uint64(stat.Bsize) < leastFreeBytes {
		return unix.ENOSPC
	}
	return nil
}

func (t *taskTracker) apply(c *supervise.Context, effects trackerstate.Effects) {
	for _, tell := range effects.Tell {
		if order, ok := tell.Message.(*messages.RunAttempt); ok && t.runners[tell.Runner] == nil {
			pid := c.Start(fmt.Sprint("runner-", tell.Runner, "-", order.GetJob()), taskrunner.New(t.Launch))
			t.runners[tell.Runner], t.numbers[pid.GetId()] = pid, tell.Runner
		}
		c.Send(t.runners[tell.Runner], tell.Message)
	}
	for _, removal := range effects.Remove {
		t.remove(c, removal)
	}
	if leader := t.Leader(); effects.Heartbeat != nil && leader != nil {
		c.Request(leader, effects.Heartbeat)
	}
	if effects.Heartbeat != nil && t.Observe != nil {
		t.Observe(effects.Heartbeat)
	}
	if effects.Heartbeat.GetLeaving() {
		c.Request(c.Parent(), &messages.Drain{})
	}
}

func (t *taskTracker) remove(c *supervise.Context, removal trackerstate.Remove) {
	c.Go(func(context.Context) (err error) {
		for _, path := range removal.Paths {
			err = errors.Join(err, os.RemoveAll(path))
		}
		return err
	}, func(err error) {
		if err != nil {
			c.Log.Warn().Err(err).Msg("scratch files are left")
		}
		if removal.Job != "" {
			t.apply(c, t.machine.Removed(removal.Job))
		}
	})
}
