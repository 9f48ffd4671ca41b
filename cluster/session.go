package cluster

import (
	"io"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/link"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/messages"
)

// A session stands for one client on a node. It passes on only what a client may say.
type session struct {
	stream io.ReadWriteCloser
	leader func() *actor.PID
	link   *actor.PID
	// request is the client's latest.
	request supervise.Message
}

func (s *session) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		s.link = c.Start("link", link.New(s.stream))
	case *messages.DescribeCluster, *messages.FollowJob, *messages.ListJobs, *messages.ListAttempts:
		s.request = m
		s.ask(c)
	case *messages.Prompt:
		s.ask(c)
	case *messages.ClusterInfo, *messages.JobStatus, *messages.JobList, *messages.AttemptList, *messages.Refusal:
		c.Send(s.link, m)
	case supervise.ChildStopped:
		c.Exit(nil)
	}
}

func (s *session) ask(c *supervise.Context) {
	if leader := s.leader(); leader != nil && s.request != nil {
		c.Request(leader, s.request)
	}
}
