// Package cluster runs a node: the tree of actors that runs jobs. An embedded node is
// just that; package daemon adds the network, and the other packages here serve it.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/jobtracker"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/actors/taskrunner"
	"github.com/troupe-mr/troupe/actors/tasktracker"
	"github.com/troupe-mr/troupe/internal/registry"
	"github.com/troupe-mr/troupe/internal/trackerstate"
	"github.com/troupe-mr/troupe/internal/version"
	"github.com/troupe-mr/troupe/messages"
)

// The ids of the actors that other nodes talk to.
const (
	JobTrackerID  = "node/jobtracker"
	TaskTrackerID = "node/tasktracker"
	SessionPrefix = "node/session-"
)

const (
	restartDelay     = time.Second
	maxFailedStarts  = 10
	maxRecentCrashes = 10
	crashMemory      = time.Minute
	healthTimeout    = 2 * time.Second
	// Heartbeats cost nothing within a process, and they move the progress bars.
	embeddedHeartbeat = 200 * time.Millisecond
)

// Config describes a node.
type Config struct {
	// Tracker describes the JobTracker that it runs when it leads, and names the node.
	Tracker jobtracker.Config
	// Capacity must have been resolved.
	Capacity
	// LocalDir is the scratch space.
	LocalDir string
	Launch   taskrunner.Launcher
	// Address is that of its shuffle server.
	Address string
}

// A Node is a TaskTracker, a session for each client, and while it leads a JobTracker.
type Node struct {
	*supervise.Root
	drained chan struct{}
}

// Start starts a node.
func Start(system *supervise.System, config Config) *Node {
	n := &node{Config: config, drained: make(chan struct{}), tracker: trackerstate.New(trackerstate.Config{
		Name: messages.TrackerName(config.Tracker.Node, time.Now().UnixNano()), Address: config.Address, Platform: version.Platform,
		Slots: config.Slots, SlotMemoryBytes: config.MemoryBytes / int64(config.Slots), LocalDir: config.LocalDir,
	})}
	drained := n.drained
	return &Node{system.Start("node", n), drained}
}

// Serve takes over a client's stream.
func (n *Node) Serve(stream io.ReadWriteCloser) { n.Send(connection{stream}) }

// Follow tells the node the actor address of the leader, which may be its own.
func (n *Node) Follow(address string) { n.Send(leaderAt(address)) }

// Meet tells the node the actor addresses of its cluster's members.
func (n *Node) Meet(addresses []string) { n.Send(members(addresses)) }

// Drain has the node take no more work. The channel is closed when it has none left.
func (n *Node) Drain() <-chan struct{} {
	n.Send(&messages.Drain{})
	return n.drained
}

// Health returns nil if the node's actors answer. It does not depend on Consul or on a leader,
// whose absence a restart of this node would not mend.
func (n *Node) Health(ctx context.Context) error {
	answer := make(probe, 1)
	n.Send(answer)
	select {
	case err := <-answer:
		return err
	case <-time.After(healthTimeout):
		return errors.New("the node does not answer")
	case <-ctx.Done():
		return ctx.Err()
	}
}

type (
	probe      chan error
	connection struct{ stream io.ReadWriteCloser }
	leaderAt   string
	members    []string
)

type node struct {
	Config
	leader                  atomic.Pointer[actor.PID]
	jobTracker, taskTracker *actor.PID // nil while stopped
	failedStarts            int        // of the JobTracker, in a row
	leading                 bool
	members                 members
	// tracker is used by one TaskTracker after another, so that finished map outputs are kept.
	tracker *trackerstate.Machine
	crashes int // of the TaskTracker, or an embedded JobTracker
	drained chan struct{}
}

func (n *node) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		if n.Tracker.Alone {
			n.follow(c, c.ActorSystem().Address())
		}
		n.startTaskTracker(c)
	case leaderAt:
		n.follow(c, string(m))
	case members:
		n.members = m
	case *messages.Prompt: // the JobTracker is ready
		n.prompt(c)
		for _, address := range n.members {
			c.Send(actor.NewPID(address, TaskTrackerID), m)
		}
	case probe:
		if n.taskTracker == nil {
			m <- errors.New("the TaskTracker is being restarted")
		}
		close(m)
	case connection:
		c.Start("session-"+c.ActorSystem().ProcessRegistry.NextId(), &session{stream: m.stream, leader: n.leader.Load})
	case *messages.Drain:
		n.drain(c, m)
	case supervise.ChildStopped:
		n.childStopped(c, m)
	}
}

func (n *node) startTaskTracker(c *supervise.Context) {
	config := tasktracker.Config{Launch: n.Launch, Leader: n.leader.Load, Interval: trackerstate.HeartbeatInterval, Observe: n.Tracker.Observe}
	if n.Tracker.Embedded() {
		config.Interval = embeddedHeartbeat
	}
	n.taskTracker = c.Start("tasktracker", tasktracker.New(n.tracker, config))
}

// prompt has the TaskTracker and the sessions say again what a new JobTracker has not heard.
func (n *node) prompt(c *supervise.Context) {
	for _, child := range c.Children() {
		if child.GetId() != JobTrackerID {
			c.Send(child, &messages.Prompt{})
		}
	}
}

func (n *node) follow(c *supervise.Context, address string) {
	switch n.leading = address == c.ActorSystem().Address(); {
	case n.leading && n.jobTracker == nil:
		n.jobTracker = c.Start("jobtracker", jobtracker.New(n.Tracker))
	case !n.leading && n.jobTracker != nil:
		c.Stop(n.jobTracker)
	}
	if before := n.leader.Swap(actor.NewPID(address, JobTrackerID)); before.GetAddress() != address {
		n.prompt(c)
	}
}

// drain waits first for the TaskTracker, and then for the JobTracker, whose end would hold up its jobs.
func (n *node) drain(c *supervise.Context, m *messages.Drain) {
	switch from := c.Sender().GetId(); {
	case from == "" && n.taskTracker != nil:
		c.Send(n.taskTracker, m)
	case from != JobTrackerID && n.jobTracker != nil:
		c.Send(n.jobTracker, m)
	case n.drained != nil:
		close(n.drained)
		n.drained = nil
	}
}

func (n *node) childStopped(c *supervise.Context, stopped supervise.ChildStopped) {
	id := stopped.PID.GetId()
	if id != JobTrackerID && id != TaskTrackerID {
		return
	}
	if n.failedStarts++; !errors.Is(stopped.Err, jobtracker.ErrNoHome) {
		n.failedStarts = 0
	}
	delay, fenced := restartDelay, errors.Is(stopped.Err, registry.ErrFenced)
	if errors.Is(stopped.Err, supervise.ErrInjected) {
		delay = 0
	} else if id == TaskTrackerID || n.Tracker.Embedded() {
		n.crashes++
		c.After(crashMemory, func() { n.crashes-- })
	}
	// A node that cannot lead must free the lock for one that can. A node that is alone and fenced has a twin.
	if n.crashes == maxRecentCrashes || n.failedStarts == maxFailedStarts || n.Tracker.Alone && fenced {
		c.Exit(errors.Join(fmt.Errorf("%s stopped", id), stopped.Err))
		return
	}
	c.Log.WithLevel(supervise.Gravity(stopped.Err)).Err(stopped.Err).Str("actor", id).Msg("actor stopped")
	if id == TaskTrackerID {
		n.taskTracker = nil
		c.After(delay, func() { n.startTaskTracker(c) })
		return
	}
	// A fenced leader waits to hear who leads now; to start again would fence the true one.
	n.jobTracker, n.leading = nil, n.leading && !fenced
	c.After(delay, func() {
		if n.leading {
			n.follow(c, c.ActorSystem().Address())
		}
	})
}
