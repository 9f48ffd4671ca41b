// Package jobstate decides what happens next in one job. It does no I/O: each method
// takes an event, and returns the messages that should follow from it.
//
// Orders are level-triggered. A TaskTracker reports its whole state, and the answer
// is how that differs from what the job wants, so any message may be lost or repeated.
package jobstate

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/messages"
)

// Effects holds Orders for TaskTrackers, Demand for the Scheduler and JobStatus for clients; a
// JournalEntry to append, which is answered by Journalled; and an Outcome to write and follow,
// which is answered by Finished.
type Effects []proto.Message

// A Machine is the state of a job during one term.
type Machine struct {
	// NowUnixMs is for the caller to set before each event. It is only recorded: no decision depends on it.
	NowUnixMs int64

	job         *jobdir.Job
	epoch, term int32
	stages      []*stage
	shuffles    []*shuffle
	// events tells reducers of map outputs. It is append-only.
	events   []*messages.MapOutput
	counters counters.Set // the job's own; tasks' stay with their winners
	rejected int64        // input records, by the winners

	// trackers holds those that have had a part in the job, until they are lost or have purged it.
	trackers map[string]*tracker
	bench
	stragglers []*attempt

	ticks, launched int
	journal         journal
	ending          ending

	// records holds the ended attempts of all terms.
	records       []*messages.AttemptRecord
	failedAttempt *messages.AttemptID
	// progressed says that bytes have been done since the last tick.
	progressed bool

	// These gather what the current event gives rise to.
	effects                      Effects
	addressed                    []*tracker
	taken, released              []string
	lastRunnable                 int
	demandChanged, statusChanged bool
}

// New returns the machine of a term, with what the journal holds of the earlier ones.
func New(job *jobdir.Job, splits *messages.SplitMetaInfo, epoch, term int32, earlier []*messages.JournalEntry) *Machine {
	m := &Machine{
		job: job, epoch: epoch, term: term, counters: counters.Set{}, trackers: map[string]*tracker{},
		bench: bench{strikes: map[string]int{}, shunned: map[string]int{}},
	}
	m.stages, m.shuffles = newGraph(job, splits.GetSplits())
	m.reviewAll(m.stages)
	m.replay(earlier)
	return m
}

// Start takes what the trackers last reported, and asks for slots.
func (m *Machine) Start(reports []*messages.JobReport) Effects {
	for _, t := range m.allTrackers() {
		m.ordersFor(t)
	}
	for _, report := range reports {
		m.reconcile(report)
	}
	m.statusChanged = true
	return m.settle()
}

// Assigned fills the slots that the Scheduler has given, and gives back those it cannot.
func (m *Machine) Assigned(assignment *messages.Assignment) Effects {
	name := assignment.GetTracker()
	for range assignment.GetSlots() {
		switch s := m.nextStage(); {
		case m.speculate(name, s):
		case s != nil:
			m.launch(s.take(m.tracker(name)), m.tracker(name))
		default:
			m.released = append(m.released, name)
		}
	}
	m.demandChanged = true // the Scheduler has lowered its own figure
	return m.settle()
}

// Kill aborts the job, unless it is already ending.
func (m *Machine) Kill() Effects {
	m.end(messages.JobStatus_STATE_KILLED, nil)
	return m.settle()
}

// Fail aborts the job for a reason of its caller's.
func (m *Machine) Fail(err error) Effects {
	m.end(messages.JobStatus_STATE_FAILED, failure.Describe(err))
	return m.settle()
}

// settle adds what follows from the state that an event has left.
func (m *Machine) settle() Effects {
	if !slices.ContainsFunc(m.stages, (*stage).unfinished) {
		m.end(messages.JobStatus_STATE_SUCCEEDED, nil)
	}
	if !m.ended() {
		m.reviewShuffles()
	}
	m.flushJournal()
	m.advanceEnding()
	m.sendOrders()
	m.demand()
	if m.statusChanged {
		m.emit(m.Status())
	}
	effects := m.effects
	m.effects, m.statusChanged = nil, false
	return effects
}

func (m *Machine) emit(effect proto.Message) { m.effects = append(m.effects, effect) }

func (m *Machine) demand() {
	runnable := m.runnable()
	if !m.ending.over && (m.demandChanged || runnable != m.lastRunnable || len(m.released)+len(m.taken) > 0) {
		demand := &messages.Demand{
			Job: m.job.Plan.GetJob(), User: m.job.Plan.GetUser(), Priority: int32(m.job.Settings.Priority),
			Runnable: int32(runnable), Taken: m.taken, Released: m.released,
			Avoid: m.avoid,
		}
		if straggler := m.nextStraggler(); straggler != nil {
			demand.Straggler = straggler.on.name
		}
		m.emit(demand)
	}
	m.lastRunnable, m.taken, m.released, m.demandChanged = runnable, nil, nil, false
}

// Status returns the job's state, as its clients see it.
func (m *Machine) Status() *messages.JobStatus {
	plan := m.job.Plan
	status := &messages.JobStatus{
		Job: plan.GetJob(), State: messages.JobStatus_STATE_RUNNING, Name: plan.GetName(), User: plan.GetUser(),
		SubmittedUnixMs: plan.GetSubmittedUnixMs(), Benched: slices.Clip(m.benched), FailedAttempt: m.failedAttempt,
	}
	for _, s := range m.stages {
		bytes, doneBytes := s.measure()
		status.Stages = append(status.Stages, &messages.StageStatus{
			Name: s.GetName(), Tasks: s.GetTasks(), Running: int32(s.running), Done: int32(s.done), FailedAttempts: int32(s.failedAttempts), Note: s.note,
			Bytes: bytes, DoneBytes: doneBytes, Samples: s.Samples(),
		})
	}
	if e := m.ending; e.over {
		for _, output := range plan.GetOutputs() {
			status.Outputs = append(status.Outputs, output.GetPath())
		}
		status.State, status.Failure, status.Counters = e.state, e.failure, e.verdict.GetCounters()
	}
	return status
}
