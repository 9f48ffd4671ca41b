package jobstate

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/messages"
)

// maxKills ends a task that something outside kills every time, as the kernel does when memory runs out.
const maxKills = 16

type attempt struct {
	launch    *messages.Launch
	stage     *stage
	task      *task
	sequence  int // among the run's launches
	preempted bool
}

func (a *attempt) id() *messages.AttemptID { return a.launch.GetAttempt() }

// grant reports whether the attempt is the one of its task that may commit.
func (a *attempt) grant() bool {
	if a.task.granted == nil {
		a.task.granted = a
	}
	return a.task.granted == a
}

func (m *Machine) attemptEnded(a *attempt, t *tracker, status *messages.AttemptStatus) {
	m.released = append(m.released, t.name)
	m.statusChanged = true
	a.stage.running--
	if a.task.granted == a {
		a.task.granted = nil
	}
	switch status.GetState() {
	case messages.AttemptStatus_STATE_SUCCEEDED:
		m.attemptSucceeded(a, t, status)
	case messages.AttemptStatus_STATE_FAILED:
		m.counters.Add(counters.Tasks("Failed", a.stage.ReadsShuffle()), 1)
		a.stage.failedAttempts++
		a.task.failures++
		m.retry(a, t, status.GetFailure(), a.task.failures, a.stage.maxAttempts)
	default:
		m.counters.Add(counters.Tasks("Killed", a.stage.ReadsShuffle()), 1)
		if !a.preempted {
			a.task.kills++
		}
		m.retry(a, t, status.GetFailure(), a.task.kills, maxKills)
	}
}

func (m *Machine) attemptSucceeded(a *attempt, t *tracker, status *messages.AttemptStatus) {
	a.task.winner = status
	a.stage.done++
	for _, size := range status.GetLargestPartitions() {
		t.inputBytes[partition{size.GetShuffle(), size.GetPartition()}] += size.GetBytes()
	}
	for _, sink := range a.stage.GetSinks() {
		if sink.GetKind() == messages.Sink_KIND_SHUFFLE {
			m.mapOutputs = append(m.mapOutputs, &messages.MapOutput{
				Shuffle: sink.GetTarget(), Producer: sink.GetFirstProducer() + a.id().GetTask(), Attempt: a.id(), Sink: sink.GetId(),
				Tracker: t.name, Address: t.address,
			})
		}
	}
}

// retry puts the task first in line, so that a job that cannot succeed fails soon.
func (m *Machine) retry(a *attempt, t *tracker, cause *messages.Failure, times, limit int) {
	if times < limit && !cause.GetPermanent() {
		a.stage.pending = slices.Insert(a.stage.pending, 0, a.id().GetTask())
		return
	}
	failure := &messages.Failure{}
	proto.Merge(failure, cause)
	failure.Task = fmt.Sprintf("task %d of stage %q", a.id().GetTask(), a.stage.GetName())
	if m.job.Plan.GetCluster() != "" {
		failure.Task += " on " + t.name
	}
	failure.Attempts = int32(times)
	m.end(messages.JobStatus_STATE_FAILED, failure)
}

// Preempt gives up one slot, for another job.
func (m *Machine) Preempt() Effects {
	m.preempt(func(*attempt) bool { return true })
	return m.settle()
}

// preempt kills the candidate that has run the least, at no cost to its task, unless one is being killed.
func (m *Machine) preempt(candidate func(*attempt) bool) {
	var newest *attempt
	var on *tracker
	for _, t := range m.trackers {
		for _, a := range t.attempts {
			if a.preempted {
				return
			}
			if candidate(a) && a.task.granted != a && (newest == nil || a.sequence > newest.sequence) {
				newest, on = a, t
			}
		}
	}
	if newest != nil && m.ending.verdict == undecided {
		newest.preempted = true
		m.send(on, &messages.Orders{Kill: []*messages.AttemptID{newest.id()}})
	}
}

// yieldToProducers has a consumer give up its slot when what it waits for has none. That
// happens when a producer fails on a node that takes no more work.
func (m *Machine) yieldToProducers() {
	for _, s := range m.stages {
		stalled := s.running == 0 && len(m.released) == 0 && m.ready(s)
		if stalled && slices.ContainsFunc(m.stages, func(c *stage) bool { return c.running > 0 && slices.Contains(c.upstream, s) }) {
			m.preempt(func(a *attempt) bool { return slices.Contains(a.stage.upstream, s) })
		}
	}
}
