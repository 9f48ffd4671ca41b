// Package tasktracker is the actor that runs a node's slots: it sends heartbeats,
// follows the orders that they bring back, and owns the node's scratch files.
package tasktracker

import (
	"maps"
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
	LocalDir   string
	Launch     taskrunner.Launcher
	JobTracker *actor.PID
}

type taskTracker struct {
	Config
	sequence uint64
	jobs     map[string]*job
	runners  []*runner
	// waiting holds attempts whose slot is still taken by a process that is being ended.
	waiting []*attempt
	started int // runners, for their names
}

// New returns a TaskTracker.
func New(config Config) supervise.Actor { return &taskTracker{Config: config, jobs: map[string]*job{}} }

func (t *taskTracker) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		t.heartbeat(c)
		c.Every(HeartbeatInterval, func() { t.heartbeat(c) })
	case *messages.Prompt:
		t.heartbeat(c)
	case *messages.Orders:
		t.follow(c, m)
	case *messages.AttemptStatus:
		t.attemptReported(c, t.runner(c.Sender()), m)
	case supervise.ChildStopped:
		t.runnerStopped(c, t.runner(m.PID), m.Err)
	}
}

func (t *taskTracker) heartbeat(c *supervise.Context) {
	t.sequence++
	beat := &messages.Heartbeat{Tracker: t.Name, Sequence: t.sequence, Slots: int32(t.Slots), SlotMemoryBytes: t.SlotMemoryBytes}
	for _, id := range slices.Sorted(maps.Keys(t.jobs)) {
		beat.Jobs = append(beat.Jobs, t.jobs[id].report(t.Name))
	}
	c.Request(t.JobTracker, beat)
}
