// Package tasktracker is the actor that runs a node's slots: it sends heartbeats,
// follows the orders that they bring back, and owns the node's scratch files.
package tasktracker

import (
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/actors/taskrunner"
	"github.com/troupe-mr/troupe/messages"
)

// HeartbeatInterval is the longest silence. Whatever matters is reported at once.
const HeartbeatInterval = time.Second

// Config describes a TaskTracker.
type Config struct {
	Name            string
	Slots           int
	SlotMemoryBytes int64
	// LocalDir gets a directory for each job.
	LocalDir string
	Launch   taskrunner.Launcher
	// Leader returns the JobTracker, or nil while there is none.
	Leader func() *actor.PID
	// Address is where other nodes fetch map outputs.
	Address string
}

type taskTracker struct {
	Config
	incarnation         int64
	sequence            uint64
	epoch               int32 // the latest that has sent orders
	draining, announced bool
	jobs                map[string]*job
	runners             []*runner
	// waiting holds attempts whose slot is still taken by a process that is being ended.
	waiting []*attempt
	started int // runners, for their names
}

// New returns a TaskTracker.
func New(config Config) supervise.Actor {
	return &taskTracker{Config: config, incarnation: time.Now().UnixNano(), jobs: map[string]*job{}}
}

func (t *taskTracker) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		t.heartbeat(c)
		c.Every(HeartbeatInterval, func() { t.heartbeat(c) })
	case *messages.Prompt:
		t.heartbeat(c)
	case *messages.Orders:
		if m.GetEpoch() >= t.epoch {
			t.epoch = m.GetEpoch()
			t.follow(c, m)
		}
	case *messages.Drain:
		t.draining = true
		t.heartbeat(c)
	case *messages.AttemptStatus:
		t.attemptReported(c, t.runner(c.Sender()), m)
	case supervise.ChildStopped:
		t.runnerStopped(c, t.runner(m.PID), m.Err)
	}
}

// heartbeat also ends a drain. The first beat of one only announces it, as orders may be on their way.
func (t *taskTracker) heartbeat(c *supervise.Context) {
	t.sequence++
	beat := &messages.Heartbeat{
		Tracker: t.Name, Incarnation: t.incarnation, Sequence: t.sequence, Address: t.Address, Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Slots: int32(t.Slots), SlotMemoryBytes: t.SlotMemoryBytes, Draining: t.draining, Leaving: t.announced && len(t.jobs) == 0,
	}
	for _, r := range t.runners {
		if r.attempt != nil {
			beat.Running++
		}
	}
	for _, run := range slices.Sorted(maps.Keys(t.jobs)) {
		beat.Jobs = append(beat.Jobs, t.jobs[run].report(t.Name, t.Address))
	}
	if leader := t.Leader(); leader != nil {
		c.Request(leader, beat)
	}
	if t.announced = t.draining; beat.GetLeaving() {
		c.Request(c.Parent(), &messages.Drain{})
	}
}
