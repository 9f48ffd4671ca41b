package client

import (
	"cmp"
	"context"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/messages"
)

// A question is an actor that asks the JobTracker one thing.
type question[Answer proto.Message] struct {
	caller  *caller
	request proto.Message
	answer  Answer
}

func (q *question[Answer]) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		c.Send(c.Start("caller", q.caller), q.request)
	case *messages.Refusal:
		c.Exit(refusalError{m})
	case Answer:
		q.answer = m
		c.Exit(nil)
	case supervise.ChildStopped:
		c.Exit(m.Err)
	case leave:
		c.Exit(errClosed)
	}
}

func ask[Answer proto.Message](ctx context.Context, c *Client, request proto.Message) (answer Answer, err error) {
	q := &question[Answer]{caller: c.newCaller(), request: request}
	root, err := c.start(q)
	if err != nil {
		return answer, err
	}
	defer context.AfterFunc(ctx, func() { root.Send(leave{}) })()
	if err := root.Wait(); err != nil {
		return answer, cmp.Or(ctx.Err(), err)
	}
	return q.answer, nil
}

// A Node is a member of a cluster.
type Node struct {
	Name        string `json:"name"`
	Leader      bool   `json:"leader"`
	Address     string `json:"address"`
	Platform    string `json:"platform"`
	Slots       int    `json:"slots"`
	Running     int    `json:"running"`
	MemoryBytes int64  `json:"memory_bytes"`
	Draining    bool   `json:"draining"`
	// Benched says why the node gets no work while another can take it.
	Benched string `json:"benched,omitempty"`
}

// Nodes returns the nodes that the leader hears from, in order of name.
func (c *Client) Nodes(ctx context.Context) (nodes []Node, err error) {
	info, err := ask[*messages.ClusterInfo](ctx, c, &messages.DescribeCluster{})
	for _, n := range info.GetNodes() {
		nodes = append(nodes, Node{n.GetName(), n.GetLeader(), n.GetAddress(), n.GetPlatform(), int(n.GetSlots()), int(n.GetRunning()), n.GetMemoryBytes(), n.GetDraining(), n.GetBenched()})
	}
	return nodes, err
}

// Home returns where tables and resources are kept: the home of the cluster that is named, even with Local set, or else the embedded one.
func Home(ctx context.Context, options Options) (string, error) {
	options.Local, options.InProcess = false, false
	if err := options.resolve(); err != nil {
		return "", err
	} else if options.Cluster == "" {
		return config.Home(options.Home)
	}
	c, err := Open(ctx, options)
	if err != nil {
		return "", err
	}
	info, err := ask[*messages.ClusterInfo](ctx, c, &messages.DescribeCluster{})
	return info.GetHome(), cmp.Or(err, c.Close())
}
