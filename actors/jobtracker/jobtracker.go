// Package jobtracker holds the JobTracker, which takes jobs and heartbeats, and its Job actors.
// They are shells round the decisions of packages roster and jobstate.
package jobtracker

import (
	"fmt"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/scheduler"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/roster"
	"github.com/troupe-mr/troupe/messages"
)

type jobTracker struct {
	roster    *roster.Roster
	scheduler *actor.PID
	trackers  map[string]*actor.PID
	jobs      map[string]*runningJob
	// describe holds the clients that asked about the cluster before it had a slot.
	describe []*actor.PID
}

type runningJob struct {
	actor    *actor.PID
	status   *messages.JobStatus
	watchers []*actor.PID
}

// New returns a JobTracker.
func New() supervise.Actor {
	return &jobTracker{roster: roster.New(), trackers: map[string]*actor.PID{}, jobs: map[string]*runningJob{}}
}

func (t *jobTracker) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		t.scheduler = c.Start("scheduler", scheduler.New())
	case *messages.Heartbeat:
		t.trackers[m.GetTracker()] = c.Sender()
		for _, effect := range t.roster.Heartbeat(m) {
			t.route(c, effect)
		}
		t.answerDescribe(c)
	case *messages.DescribeCluster:
		t.describe = append(t.describe, c.Sender())
		t.answerDescribe(c)
	case *messages.SubmitJob:
		t.submit(c, m)
	case *messages.JobStatus:
		t.publish(c, m)
	case supervise.ChildStopped:
		if m.Err != nil {
			c.Exit(fmt.Errorf("%s: %w", m.PID.GetId(), m.Err))
		}
	default:
		t.route(c, m)
	}
}

func (t *jobTracker) route(c *supervise.Context, message supervise.Message) {
	switch m := message.(type) {
	case *messages.Offer:
		c.Send(t.scheduler, m)
	case *messages.Orders:
		t.roster.Ordered(m)
		c.Send(t.trackers[m.GetTracker()], m)
	case *messages.Prompt:
		c.Send(t.trackers[m.GetTracker()], m)
	case interface{ GetJob() string }: // a JobReport, an Assignment or a KillJob
		if job := t.jobs[m.GetJob()]; job != nil {
			c.Send(job.actor, m)
		}
	}
}

func (t *jobTracker) answerDescribe(c *supervise.Context) {
	if len(t.describe) == 0 {
		return
	}
	if info := t.roster.Describe(); info.GetSlots() > 0 {
		for _, client := range t.describe {
			c.Send(client, info)
		}
		t.describe = nil
	}
}

func (t *jobTracker) submit(c *supervise.Context, m *messages.SubmitJob) {
	job := t.jobs[m.GetJob()]
	if job == nil {
		job = &runningJob{actor: c.Start(m.GetJob(), &jobActor{submission: m, scheduler: t.scheduler})}
		t.jobs[m.GetJob()] = job
		t.roster.Admit(m.GetJob())
	} else if job.status != nil {
		c.Respond(job.status)
	}
	job.watchers = append(job.watchers, c.Sender())
}

func (t *jobTracker) publish(c *supervise.Context, status *messages.JobStatus) {
	job := t.jobs[status.GetJob()]
	job.status = status
	for _, watcher := range job.watchers {
		c.Send(watcher, status)
	}
	if status.Ended() {
		delete(t.jobs, status.GetJob())
		t.roster.Retire(status.GetJob())
	}
}
