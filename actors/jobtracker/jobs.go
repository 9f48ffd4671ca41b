package jobtracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/messages"
)

const (
	// A client asks again every second; one that has not for this many is gone.
	watcherTicks = 10
	// A job that brings down its actor must not do so for ever.
	maxJobCrashes = 10
	maxListed     = 1000
)

type runningJob struct {
	id     string
	actor  *actor.PID
	killed bool
	// queued says that an earlier term may have begun it.
	queued            bool
	crashes, restarts int
	status            *messages.JobStatus // nil until the job has been accepted
	watchers          map[string]*watcher
}

type watcher struct {
	pid         *actor.PID
	silentTicks int
}

func (t *jobTracker) follow(c *supervise.Context, m *messages.FollowJob) {
	job, kill := t.jobs[m.GetJob()], m.GetAction() == messages.FollowJob_ACTION_KILL
	switch {
	case !jobdir.ValidID(m.GetJob()):
		c.Respond(noSuchJob(m.GetJob()))
		return
	case job == nil && m.GetAction() == messages.FollowJob_ACTION_UNSPECIFIED:
		t.lookUp(c, m.GetJob())
		return
	case job == nil:
		job = t.admit(c, &runningJob{id: m.GetJob(), killed: kill})
	case kill && !job.killed:
		job.killed = true
		c.Send(job.actor, m)
	}
	if job.watchers[c.Sender().String()] = (&watcher{pid: c.Sender()}); job.status != nil {
		c.Respond(job.status)
	}
}

func noSuchJob(id string) *messages.Refusal {
	return &messages.Refusal{NoSuchJob: true, Reason: fmt.Sprintf("there is no job %q in this cluster, or it has expired; troupe job ls lists them", id)}
}

func (t *jobTracker) admit(c *supervise.Context, job *runningJob) *runningJob {
	t.jobs[job.id], job.watchers = job, map[string]*watcher{}
	t.startTerm(c, job, nil)
	return job
}

func (t *jobTracker) startTerm(c *supervise.Context, job *runningJob, doom error) {
	t.started++
	job.actor = c.Start(fmt.Sprint(job.id, "-", t.started), &jobActor{
		config: t.Config, id: job.id, epoch: t.epoch, scheduler: t.scheduler, killed: job.killed, queued: job.queued, doom: doom, restarts: job.restarts,
	})
	t.roster.Admit(job.id)
}

// restart replaces a Job that has stopped before its job has ended.
func (t *jobTracker) restart(c *supervise.Context, job *runningJob, cause error) {
	c.Log.WithLevel(supervise.Gravity(cause)).Err(cause).Str("job", job.id).Msg("the Job is restarted")
	c.Send(t.scheduler, &messages.Demand{Job: job.id, Retired: true})
	job.restarts++
	job.queued = job.queued || job.status != nil
	if cause != nil && !errors.Is(cause, supervise.ErrInjected) {
		job.crashes++
	}
	var doom error
	if job.crashes >= maxJobCrashes {
		doom = fmt.Errorf("the job's actor has failed %d times, the last with: %w; see the leader's log", job.crashes, cause)
	}
	t.startTerm(c, job, doom)
}

func (t *jobTracker) jobOf(pid *actor.PID) *runningJob {
	for _, job := range t.jobs {
		if job.actor.Equal(pid) {
			return job
		}
	}
	return nil
}

// report passes a Job's status, or its refusal to start, to the clients that follow it.
func (t *jobTracker) report(c *supervise.Context, m supervise.Message) {
	job := t.jobOf(c.Sender())
	if job == nil {
		return
	}
	for _, w := range job.watchers {
		c.Send(w.pid, m)
	}
	ran := job.status != nil // or else it had ended before, and has only been looked up
	if job.status, _ = m.(*messages.JobStatus); job.status == nil || job.status.Ended() {
		t.roster.Retire(job.id, job.status)
		delete(t.jobs, job.id)
		if ran && job.status != nil && t.Observe != nil {
			t.Observe(job.status)
		}
	}
}

func (t *jobTracker) dropSilentWatchers() {
	for _, job := range t.jobs {
		for name, w := range job.watchers {
			if w.silentTicks++; w.silentTicks > watcherTicks {
				delete(job.watchers, name)
			}
		}
	}
}

// answer reads the registry for a client.
func (t *jobTracker) answer(c *supervise.Context, read func(context.Context) (proto.Message, error)) {
	client := c.Sender()
	if t.Embedded() {
		c.Send(client, &messages.Refusal{Reason: "an embedded job belongs to the program that runs it; name a cluster with --cluster"})
		return
	}
	supervise.Call(c, read, func(reply proto.Message, err error) {
		if err != nil {
			reply = &messages.Refusal{Reason: err.Error()}
		}
		c.Send(client, reply)
	})
}

func (t *jobTracker) lookUp(c *supervise.Context, id string) {
	t.answer(c, func(ctx context.Context) (proto.Message, error) {
		status, err := t.Registry.Ended(ctx, id)
		if status == nil {
			return noSuchJob(id), err
		}
		return status, nil
	})
}

func (t *jobTracker) running() (running []*messages.JobStatus) {
	for _, job := range t.jobs {
		if job.status != nil {
			running = append(running, job.status)
		}
	}
	return running
}

func (t *jobTracker) list(c *supervise.Context, m *messages.ListJobs) {
	running := t.running()
	t.answer(c, func(ctx context.Context) (proto.Message, error) {
		ended, err := t.Registry.Recent(ctx, min(max(int(m.GetEnded()), 0), maxListed))
		for _, status := range ended {
			status.Counters, status.Failure = nil, nil
		}
		jobs := slices.Concat(ended, running)
		slices.SortStableFunc(jobs, func(a, b *messages.JobStatus) int {
			return cmp.Or(cmp.Compare(a.GetSubmittedUnixMs(), b.GetSubmittedUnixMs()), strings.Compare(a.GetJob(), b.GetJob()))
		})
		return &messages.JobList{Jobs: slices.CompactFunc(jobs, func(a, b *messages.JobStatus) bool { return a.GetJob() == b.GetJob() })}, err
	})
}
