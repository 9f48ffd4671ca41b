// Package jobtracker holds the JobTracker, which takes jobs and heartbeats, and its Job actors.
// They are shells round the decisions of packages roster and jobstate.
package jobtracker

import (
	"errors"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/actors/scheduler"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/history"
	"github.com/troupe-mr/troupe/internal/registry"
	"github.com/troupe-mr/troupe/internal/roster"
	"github.com/troupe-mr/troupe/internal/slots"
	"github.com/troupe-mr/troupe/messages"
)

// Config describes a JobTracker. Cluster and Retention are unset in an embedded node.
type Config struct {
	Node, Cluster, Home string
	Policy              slots.Policy
	Registry            *registry.Registry
	// Retention is how long the history, logs and programs of ended jobs are kept.
	Retention time.Duration
	// Alone says that its node leads without being told to, and has no peers.
	Alone bool
	// Shelf takes the histories of an embedded node's jobs.
	Shelf *history.Shelf
	// Observe, if set, gets each job's last status, and every second a ClusterInfo and a JobList of the running jobs.
	Observe func(proto.Message)
}

// Embedded reports whether the JobTracker lives in its clients' process.
func (c Config) Embedded() bool { return c.Cluster == "" }

type jobTracker struct {
	Config
	epoch     int32
	roster    *roster.Roster // nil until the epoch has begun
	scheduler *actor.PID
	trackers  map[string]*actor.PID
	jobs      map[string]*runningJob // by id
	started   int                    // Job actors, for their names
	// awaited holds the jobs that ran when the node began to drain.
	awaited []string
	// describe holds the clients that asked about the cluster before it had heard from its nodes.
	describe []*actor.PID
}

// New returns a JobTracker.
func New(config Config) supervise.Actor {
	return &jobTracker{Config: config, trackers: map[string]*actor.PID{}, jobs: map[string]*runningJob{}}
}

func (*jobTracker) Kind() supervise.Kind { return supervise.JobTracker }

func (t *jobTracker) Receive(c *supervise.Context) {
	if _, ok := c.Message().(*actor.Started); ok {
		t.begin(c)
	}
	if t.roster == nil { // whatever is dropped is sent again
		return
	}
	switch m := c.Message().(type) {
	case *messages.Heartbeat, *messages.DescribeCluster, *messages.FollowJob, *messages.ListJobs, *messages.ListAttempts:
		if c.Sender() != nil {
			t.serve(c)
		}
	case *messages.JobStatus, *messages.Refusal:
		t.report(c, m)
	case *messages.Drain:
		t.drain(c, m)
	case *messages.TermBegun:
		t.route(c, t.roster.Begun(m))
	case *messages.Orders:
		t.route(c, t.roster.Ordered(m))
	case supervise.ChildStopped:
		t.childStopped(c, m)
	case proto.Message:
		t.route(c, m)
	}
}

// serve takes what trackers and clients send.
func (t *jobTracker) serve(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *messages.Heartbeat:
		t.heartbeat(c, m)
	case *messages.DescribeCluster:
		t.describe = append(t.describe, c.Sender())
		t.answerDescribe(c)
	case *messages.FollowJob:
		t.follow(c, m)
	case *messages.ListJobs:
		t.list(c, m)
	case *messages.ListAttempts:
		if job := t.jobs[m.GetJob()]; job != nil {
			c.Forward(job.actor)
		} else {
			c.Respond(noSuchJob(m.GetJob()))
		}
	}
}

func (t *jobTracker) heartbeat(c *supervise.Context, beat *messages.Heartbeat) {
	effects := t.roster.Heartbeat(beat)
	if len(effects) == 0 {
		return
	}
	if t.trackers[beat.GetTracker()] == nil && !beat.GetLeaving() {
		c.Log.Info().Str("tracker", messages.NodeOf(beat.GetTracker())).Msg("node joined")
	}
	for _, effect := range effects {
		if _, lost := effect.(*messages.TrackerLost); !lost {
			t.trackers[beat.GetTracker()] = c.Sender()
		}
		t.route(c, effect)
	}
	t.answerDescribe(c)
}

func (t *jobTracker) route(c *supervise.Context, message proto.Message) {
	var to *actor.PID
	switch m := message.(type) {
	case *messages.Offer:
		to = t.scheduler
	case *messages.Orders:
		to = t.trackers[m.GetTracker()]
	case *messages.Prompt:
		to = t.trackers[m.GetTracker()]
	case interface{ GetJob() string }: // a JobReport, an Assignment, a Preempt, a TermBegun or a TrackerLost
		if job := t.jobs[m.GetJob()]; job != nil {
			to = job.actor
		}
	}
	if lost, ok := message.(*messages.TrackerLost); ok && lost.GetJob() == "" {
		c.Log.Info().Str("tracker", messages.NodeOf(lost.GetTracker())).Msg("node left")
		delete(t.trackers, lost.GetTracker())
		to = t.scheduler
	}
	if to != nil {
		c.Send(to, message)
	}
}

func (t *jobTracker) clusterInfo() *messages.ClusterInfo {
	return &messages.ClusterInfo{Name: t.Cluster, Home: t.Home, Nodes: t.roster.Nodes(t.Node)}
}

func (t *jobTracker) answerDescribe(c *supervise.Context) {
	if len(t.describe) == 0 || len(t.trackers) == 0 || t.roster.Gathering() {
		return
	}
	info := t.clusterInfo()
	for _, client := range t.describe {
		c.Send(client, info)
	}
	t.describe = nil
}

// childStopped restarts the Jobs with the Scheduler, as a new term is how a job tells it of the slots that it holds.
func (t *jobTracker) childStopped(c *supervise.Context, stopped supervise.ChildStopped) {
	switch job := t.jobOf(stopped.PID); {
	case stopped.PID.Equal(t.scheduler):
		c.Log.WithLevel(supervise.Gravity(stopped.Err)).Err(stopped.Err).Msg("the Scheduler is restarted")
		t.startScheduler(c)
		for _, job := range t.jobs {
			t.roster.Admit(job.id)
			c.Stop(job.actor)
		}
	case job == nil:
	case errors.Is(stopped.Err, registry.ErrFenced):
		c.Exit(stopped.Err)
	default:
		t.restart(c, job, stopped.Err)
	}
}

func (t *jobTracker) startScheduler(c *supervise.Context) {
	t.scheduler = c.Start("scheduler", scheduler.New(t.Policy))
	for _, tracker := range t.trackers {
		c.Send(tracker, &messages.Prompt{})
	}
}
