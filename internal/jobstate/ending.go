package jobstate

import (
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/messages"
)

const undecided = messages.JobStatus_STATE_UNSPECIFIED

// A job ends in three steps: a verdict; purging the trackers and following the
// outcome; and the last status, when nothing of the job is left.
type ending struct {
	verdict            messages.JobStatus_State
	failure            *messages.Failure
	proposed, finished bool
	over               bool
}

func (m *Machine) end(verdict messages.JobStatus_State, cause *messages.Failure) {
	if m.ending.verdict != undecided {
		return
	}
	m.ending.verdict, m.ending.failure = verdict, cause
	for _, t := range m.allTrackers() {
		m.send(t, &messages.Orders{Purge: true})
	}
}

// advanceEnding publishes while the trackers purge. An abort waits for them, as
// attempts may still be writing what it removes.
func (m *Machine) advanceEnding() {
	e, purged := &m.ending, len(m.trackers) == 0
	if succeeded := e.verdict == messages.JobStatus_STATE_SUCCEEDED; !e.proposed && (succeeded || e.verdict != undecided && purged) {
		e.proposed = true
		m.emit(m.outcome(succeeded))
	}
	if e.finished && purged && !e.over {
		e.over, m.statusChanged = true, true
		for _, s := range m.stages {
			s.running = 0
		}
		m.emit(&messages.Demand{Run: m.name(), Retired: true})
	}
}

func (m *Machine) outcome(publish bool) *messages.Outcome {
	outcome := &messages.Outcome{Publish: publish, Counters: m.totalCounters(), Failure: m.ending.failure}
	for _, s := range m.stages {
		if publish && len(s.Targets(messages.Sink_KIND_OUTPUT)) > 0 {
			for i := range s.tasks {
				outcome.Winners = append(outcome.Winners, s.tasks[i].winner.GetAttempt())
			}
		}
	}
	return outcome
}

// Resume stands in for Start if an earlier run has written the outcome.
func (m *Machine) Resume(outcome *messages.Outcome) Effects {
	m.counters.AddAll(outcome.GetCounters())
	m.ending = ending{verdict: messages.JobStatus_STATE_KILLED, failure: outcome.GetFailure(), proposed: true}
	if outcome.GetFailure() != nil {
		m.ending.verdict = messages.JobStatus_STATE_FAILED
	}
	for _, s := range m.stages {
		if outcome.GetPublish() {
			s.done = len(s.tasks)
		}
	}
	m.statusChanged = true
	m.emit(outcome)
	return m.settle()
}

// Finished takes the result of following the outcome that stands, which need not be the one proposed.
func (m *Machine) Finished(published bool, err error) Effects {
	e := &m.ending
	e.finished = true
	switch {
	case err != nil && e.failure == nil:
		e.verdict, e.failure = messages.JobStatus_STATE_FAILED, failure.Describe(err)
	case err == nil && published:
		e.verdict, e.failure = messages.JobStatus_STATE_SUCCEEDED, nil
	case e.verdict == messages.JobStatus_STATE_SUCCEEDED:
		e.verdict = messages.JobStatus_STATE_KILLED
	}
	return m.settle()
}
