// Package cluster starts and stops a node: the tree of actors that runs jobs.
package cluster

import (
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/jobtracker"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/actors/taskrunner"
	"github.com/troupe-mr/troupe/actors/tasktracker"
)

// Config describes a node.
type Config struct {
	Name string
	Capacity
	// LocalDir is the scratch space.
	LocalDir string
	Launch   taskrunner.Launcher
}

// A Node is a JobTracker and a TaskTracker.
type Node struct{ root *supervise.Root }

// StartEmbedded starts a node that only this process can reach.
func StartEmbedded(system *supervise.System, config Config) (*Node, error) {
	capacity, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	config.Capacity = capacity
	return &Node{system.Start("node", &node{config: config})}, nil
}

// Dial opens a client's stream to the node.
func (n *Node) Dial() io.ReadWriteCloser {
	client, server := net.Pipe()
	n.root.Send(connection{server})
	return client
}

// Done is closed when the node has stopped.
func (n *Node) Done() <-chan struct{} { return n.root.Done() }

// Stop stops the node's actors, which kills its task processes.
func (n *Node) Stop() error { return n.root.Stop() }

type connection struct{ stream io.ReadWriteCloser }

type node struct {
	config                  Config
	jobTracker, taskTracker *actor.PID
	sessions                int
}

func (n *node) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		n.jobTracker = c.Start("jobtracker", jobtracker.New())
		n.taskTracker = c.Start("tasktracker", tasktracker.New(tasktracker.Config{
			Name: n.config.Name, Slots: n.config.Slots, SlotMemoryBytes: n.config.MemoryBytes / int64(n.config.Slots),
			LocalDir: n.config.LocalDir, Launch: n.config.Launch, JobTracker: n.jobTracker,
		}))
	case connection:
		n.sessions++
		c.Start(fmt.Sprint("session-", n.sessions), &session{stream: m.stream, jobTracker: n.jobTracker})
	case supervise.ChildStopped:
		if m.PID.Equal(n.jobTracker) || m.PID.Equal(n.taskTracker) {
			c.Exit(errors.Join(fmt.Errorf("%s stopped", m.PID.GetId()), m.Err))
		}
	}
}
