// Package jobstate decides what happens next in one job. It does no I/O: each method
// takes an event, and returns the messages that should follow from it.
//
// Orders are level-triggered. A TaskTracker reports its whole state, and the answer
// is how that differs from what the job wants, so any message may be lost or repeated.
package jobstate

import (
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/messages"
)

// Effects holds Orders for TaskTrackers, Demand for the Scheduler, JobStatus for clients, an
// Outcome to write and follow, which is answered by Finished, and Restart, which ends the machine.
type Effects []proto.Message

// A Machine is the state of one run of a job.
type Machine struct {
	job        *jobdir.Job
	run        jobdir.Run
	stages     []*stage
	boundaries map[int32]*messages.Boundaries // by shuffle, fixed once chosen
	mapOutputs []*messages.MapOutput          // append-only
	counters   counters.Set                   // the job's own; tasks' stay with their winners

	// trackers holds those that were given work, until they have purged it.
	trackers map[string]*tracker

	launched int
	ending   ending

	effects       Effects
	released      []string // slots freed by the current event
	lastRunnable  int
	statusChanged bool
}

// New returns the machine of a job that has not started.
func New(job *jobdir.Job, run jobdir.Run, splits *messages.SplitMetaInfo) *Machine {
	return &Machine{
		job: job, run: run, stages: newStages(job, splits.GetSplits()), counters: counters.Set{},
		boundaries: map[int32]*messages.Boundaries{}, trackers: map[string]*tracker{},
	}
}

// Start asks for the first slots.
func (m *Machine) Start() Effects {
	m.statusChanged = true
	return m.settle()
}

// Assigned fills the slots that the Scheduler has given, and gives back those it cannot.
func (m *Machine) Assigned(assignment *messages.Assignment) Effects {
	name := assignment.GetTracker()
	var launches []*messages.Launch
	for range assignment.GetSlots() {
		if s := m.nextStage(); s != nil {
			launches = append(launches, m.launch(s, m.tracker(name)))
		} else {
			m.released = append(m.released, name)
		}
	}
	if len(launches) > 0 {
		m.send(m.trackers[name], &messages.Orders{Launch: launches})
	}
	m.lastRunnable = -1 // the Scheduler has lowered its own figure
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
	if m.ending.verdict == undecided && m.allDone() {
		m.end(messages.JobStatus_STATE_SUCCEEDED, nil)
	}
	m.advanceEnding()
	if runnable := m.runnable(); !m.ending.over && (runnable != m.lastRunnable || len(m.released) > 0) {
		m.emit(&messages.Demand{
			Run: m.name(), Runnable: int32(runnable), Released: m.released, User: m.job.Plan.GetUser(), Priority: int32(m.job.Settings.Priority),
		})
		m.lastRunnable = runnable
	}
	if m.statusChanged {
		m.emit(m.status())
	}
	effects := m.effects
	m.effects, m.released, m.statusChanged = nil, nil, false
	return effects
}

func (m *Machine) emit(effect proto.Message) { m.effects = append(m.effects, effect) }

func (m *Machine) name() string { return m.run.Name(m.job.Plan.GetJob()) }

func (m *Machine) status() *messages.JobStatus {
	plan := m.job.Plan
	status := &messages.JobStatus{
		Job: plan.GetJob(), State: messages.JobStatus_STATE_RUNNING, Name: plan.GetName(), User: plan.GetUser(), SubmittedUnixMs: plan.GetSubmittedUnixMs(),
	}
	for _, s := range m.stages {
		status.Stages = append(status.Stages, &messages.StageStatus{
			Name: s.GetName(), Tasks: s.GetTasks(), Running: int32(s.running), Done: int32(s.done), FailedAttempts: int32(s.failedAttempts),
		})
	}
	if m.ending.over {
		status.State, status.Failure, status.Counters = m.ending.verdict, m.ending.failure, m.totalCounters()
	}
	return status
}

// totalCounters counts winning attempts only, and leaves out the records that sampling read twice.
func (m *Machine) totalCounters() []*messages.Counter {
	total := counters.Set{}
	total.AddAll(m.counters.List())
	for _, s := range m.stages {
		for i := range s.tasks {
			if !s.samples() {
				total.AddAll(s.tasks[i].winner.GetCounters())
			}
		}
	}
	return total.List()
}
