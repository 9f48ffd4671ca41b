package jobstate

import (
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/messages"
)

// maxCounters keeps a job's last status small enough to send.
const maxCounters = 50_000

// A job ends in three steps: a verdict, which is journalled, so that a leader that has been replaced cannot
// give one; purging the trackers and following the outcome; and the last status, when nothing of the job is left.
type ending struct {
	state   messages.JobStatus_State
	failure *messages.Failure
	verdict *messages.Outcome
	// at is the length of the journal with the verdict.
	at                          int
	purging, proposed, finished bool
	over                        bool
}

func (m *Machine) ended() bool { return m.ending.state != messages.JobStatus_STATE_UNSPECIFIED }

// Aborting reports whether the job has been killed or has failed.
func (m *Machine) Aborting() bool { return m.ended() && !m.ending.verdict.GetPublish() }

func (m *Machine) end(state messages.JobStatus_State, cause *messages.Failure) {
	if m.ended() {
		return
	}
	e := &m.ending
	e.state, e.failure = state, cause
	for _, a := range m.liveAttempts() {
		if !a.closed {
			m.excuse(a)
		}
	}
	e.verdict = m.verdict(state == messages.JobStatus_STATE_SUCCEEDED)
	m.journal.grow().Verdict = e.verdict
	e.at = m.journal.length
}

// verdict counts winning attempts only, and leaves out the records that sampling read twice.
func (m *Machine) verdict(publish bool) *messages.Outcome {
	outcome, total := &messages.Outcome{Publish: publish, Failure: m.ending.failure}, counters.Set{}
	total.AddAll(m.counters.List())
	for _, s := range m.stages {
		publishes := publish && len(s.Targets(messages.Sink_KIND_OUTPUT)) > 0
		for i := range s.tasks {
			if !s.Samples() {
				total.AddUpTo(s.tasks[i].winner.GetCounters(), maxCounters)
			}
			if publishes && !s.tasks[i].skipped {
				outcome.Winners = append(outcome.Winners, s.tasks[i].winner.GetAttempt())
			}
		}
	}
	outcome.Counters = total.List()
	return outcome
}

// Accept takes a verdict that is already durable. It must come before Start.
func (m *Machine) Accept(verdict *messages.Outcome) {
	m.ending = ending{state: messages.JobStatus_STATE_KILLED, failure: verdict.GetFailure(), verdict: verdict}
	if verdict.GetPublish() {
		m.ending.state = messages.JobStatus_STATE_SUCCEEDED
	} else if verdict.GetFailure() != nil {
		m.ending.state = messages.JobStatus_STATE_FAILED
	}
	m.journal.length, m.journal.next = 0, nil
}

// advanceEnding publishes while the trackers purge, but waits for attempts that may still be writing what it removes.
func (m *Machine) advanceEnding() {
	e := &m.ending
	if !m.ended() || e.at > m.journal.durable {
		return
	}
	if !e.purging {
		e.purging = true
		for _, t := range m.allTrackers() {
			m.ordersFor(t)
		}
	}
	purged := len(m.trackers) == 0
	if !e.proposed && (purged || e.verdict.GetPublish() && !m.holdsSlots()) {
		e.proposed = true
		m.emit(e.verdict)
	}
	if e.finished && purged && !e.over {
		e.over, m.statusChanged = true, true
		m.emit(&messages.Demand{Job: m.job.Plan.GetJob(), Retired: true})
	}
}

// Finished takes the result of following the outcome that stands, which need not be the one proposed.
func (m *Machine) Finished(published bool, err error) Effects {
	e := &m.ending
	e.finished = true
	switch {
	case err != nil && e.failure == nil:
		e.state, e.failure = messages.JobStatus_STATE_FAILED, failure.Describe(err)
	case err == nil && published:
		e.state, e.failure = messages.JobStatus_STATE_SUCCEEDED, nil
	case e.state == messages.JobStatus_STATE_SUCCEEDED:
		e.state = messages.JobStatus_STATE_KILLED
	}
	return m.settle()
}
