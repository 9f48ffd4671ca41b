package jobstate

import (
	"fmt"
	"slices"
	"time"

	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/messages"
)

// TickInterval is how often Tick must be called. Counting ticks, not time, keeps a
// leader that wakes from a pause from finding every attempt overdue.
const TickInterval = 500 * time.Millisecond

const (
	// A heartbeat carries pulses on only once a second, so this much silence proves nothing.
	reportingTicks = 5
	// A straggler has worked for this long, and for this many times its stage's mean.
	leastStragglerTicks, stragglerFactor = 10, 3
	// One in this many of a stage's tasks may have a second attempt at a time.
	speculationShare = 10
	// A stage that has had tasks queued for this long is not about to get free slots.
	starvedTicks = 2
)

// progress is what the job has seen of an attempt's work. Time spent waiting for others does not count.
type progress struct {
	pulses                   int64
	workedTicks, silentTicks int
	awaitsGrant              bool
}

func (p *progress) note(status *messages.AttemptStatus) {
	p.awaitsGrant = status.GetState() == messages.AttemptStatus_STATE_COMMIT_PENDING
	if status.GetPulses() != p.pulses {
		p.pulses, p.silentTicks = status.GetPulses(), 0
	}
}

// pace is what the job has seen of a stage's attempts in this term.
type pace struct{ successes, workedTicks, queuedTicks int }

func (p *pace) finished(a *attempt) {
	p.successes, p.workedTicks = p.successes+1, p.workedTicks+a.workedTicks+1
}

func (a *attempt) awaitsInput() bool { return a.fetching && a.task.stage.input.missing > 0 }

func (a *attempt) awaits(s *stage) bool {
	return a.awaitsInput() && slices.Contains(a.task.stage.upstream, s)
}

// Tick ends attempts that make no progress, finds stragglers, and frees slots for producers.
func (m *Machine) Tick() Effects {
	m.ticks++
	m.statusChanged, m.progressed = m.progressed, false
	m.forgive()
	live := m.liveAttempts()
	limit := m.job.Settings.TaskTimeoutMillis
	for _, a := range live {
		if a.awaitsInput() || a.awaitsGrant && a.task.granted != a {
			a.silentTicks = 0
			continue
		}
		a.workedTicks, a.silentTicks = a.workedTicks+1, a.silentTicks+1
		if limit > 0 && !a.closed && int64(a.silentTicks-reportingTicks)*TickInterval.Milliseconds() >= int64(limit) {
			m.counters.Add(counters.TimedOutTasks, 1)
			m.cutShort(a, messages.AttemptStatus_STATE_FAILED, fmt.Sprintf(
				"the attempt made no progress for %d ms; if it is only slow, raise %s, or show progress with Out.Progress in Go, or a reporter:status: line on a script's stderr", limit, config.TaskTimeout))
		}
	}
	if unserved := m.nextStraggler(); unserved != nil {
		m.yieldToRival(unserved, live)
	}
	m.findStragglers(live)
	for _, s := range m.stages {
		m.yieldTo(s, live)
	}
	return m.settle()
}

func (m *Machine) findStragglers(live []*attempt) {
	m.demandChanged, m.stragglers = m.demandChanged || len(m.stragglers) > 0, nil
	doubled := map[*stage]int{}
	for _, a := range live {
		if len(a.task.live) > 1 && a.task.live[0] == a {
			doubled[a.task.stage]++
		}
	}
	for _, a := range live {
		s := a.task.stage
		slow := a.workedTicks >= leastStragglerTicks && s.successes > 0 && a.workedTicks*s.successes >= stragglerFactor*s.workedTicks
		if slow && s.speculates && 2*s.done >= len(s.tasks) && doubled[s] <= len(s.tasks)/speculationShare && m.mayDouble(a) {
			doubled[s]++
			m.stragglers, m.demandChanged = append(m.stragglers, a), true
		}
	}
}

func (m *Machine) mayDouble(a *attempt) bool {
	in := a.task.stage.input
	return !a.closed && len(a.task.live) == 1 && a.task.granted == nil && (in == nil || in.missing == 0)
}

func (m *Machine) nextStraggler() *attempt {
	for ; len(m.stragglers) > 0; m.stragglers = m.stragglers[1:] {
		if m.mayDouble(m.stragglers[0]) {
			return m.stragglers[0]
		}
	}
	return nil
}

// speculate starts a rival to a straggler on another tracker, unless the next stage has a better use for the slot than to wait for it.
func (m *Machine) speculate(tracker string, next *stage) bool {
	straggler := m.nextStraggler()
	if straggler == nil || straggler.on.name == tracker || next != nil && !slices.Contains(next.upstream, straggler.task.stage) {
		return false
	}
	m.counters.Add(counters.Speculations, 1)
	m.launch(straggler.task, m.tracker(tracker))
	return true
}

// yieldTo has consumers that wait for a stage give up their slots, the newest first, until it has as many as they.
func (m *Machine) yieldTo(s *stage, live []*attempt) {
	if s.queuedTicks++; !m.ready(s) {
		s.queuedTicks = 0
	}
	if s.queuedTicks < starvedTicks {
		return
	}
	s.queuedTicks = 0
	waiting := slices.DeleteFunc(slices.Clone(live), func(a *attempt) bool { return !a.awaits(s) })
	for i := range min(s.queued, (len(waiting)-s.running+1)/2) {
		m.excuse(waiting[len(waiting)-1-i])
	}
}

func (m *Machine) yieldToRival(straggler *attempt, live []*attempt) {
	for _, a := range slices.Backward(live) {
		if a.awaits(straggler.task.stage) && a.on != straggler.on && !slices.Contains(m.benched, a.on.name) {
			m.excuse(a)
			return
		}
	}
}

// Preempt gives up the slot of the attempt that has run the least, for another job.
func (m *Machine) Preempt() Effects {
	for _, a := range slices.Backward(m.liveAttempts()) {
		if a.task.granted != a {
			m.excuse(a)
			break
		}
	}
	return m.settle()
}
