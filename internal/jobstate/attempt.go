package jobstate

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/messages"
)

// maxSetbacks ends a task that is killed, brings down its node or leaves an unreadable output every time.
const maxSetbacks = 16

// An attempt holds a slot until its tracker reports that it has ended. It is live until
// it is closed, which may come first: the job then has it killed, and ignores its result.
type attempt struct {
	launch   *messages.Launch
	key      messages.AttemptKey
	task     *task
	on       *tracker
	sequence int // among the term's attempts
	closed   bool
	fetching bool
	progress
	sighting
}

func (a *attempt) id() *messages.AttemptID { return a.launch.GetAttempt() }

// taskOf returns nil for an id that no Job could have given.
func (m *Machine) taskOf(id *messages.AttemptID) *task {
	if s, t := int(id.GetStage()), int(id.GetTask()); id != nil && s >= 0 && s < len(m.stages) && t >= 0 && t < len(m.stages[s].tasks) {
		return &m.stages[s].tasks[t]
	}
	return nil
}

func (m *Machine) launch(t *task, on *tracker) {
	s := t.stage
	launch := &messages.Launch{
		Attempt:    &messages.AttemptID{Epoch: m.epoch, Term: m.term, Stage: s.index, Task: t.index, Number: t.attempts},
		BadRecords: slices.Clip(t.badRecords),
	}
	if s.input == nil {
		launch.Split = s.splits[t.index]
	}
	if len(s.samplers) > 0 {
		launch.Boundaries = map[int32]*messages.Boundaries{}
		for _, f := range s.feeds {
			launch.Boundaries[f.GetTarget()] = m.boundariesOf(f, s.samplers)
		}
	}
	if t.failures > 0 {
		clear(m.shunned)
		m.listAvoided()
	}
	m.open(&attempt{launch: launch, key: launch.GetAttempt().Key(), task: t, on: on})
	orders := m.ordersFor(on)
	orders.Launch = append(orders.Launch, launch)
}

func (m *Machine) open(a *attempt) {
	t, s := a.task, a.task.stage
	m.launched++
	a.span = &messages.Span{LaunchedUnixMs: m.NowUnixMs, Speculative: len(t.live) > 0}
	a.sequence, a.on.attempts = m.launched, append(a.on.attempts, a)
	t.attempts, t.live = max(t.attempts, a.id().GetNumber()+1), append(t.live, a)
	s.running++
	a.setFetching(s.input != nil)
	m.statusChanged = true
	m.review(t)
}

func (a *attempt) setFetching(fetching bool) {
	if a.fetching != fetching {
		a.fetching = fetching
		a.task.stage.fetching += step(fetching)
	}
}

// observe takes the status of a live attempt.
func (m *Machine) observe(a *attempt, status *messages.AttemptStatus) {
	t := a.task
	if note := status.GetNote(); note != "" && note != t.stage.note {
		t.stage.note, m.statusChanged = note, true
	}
	for _, complaint := range status.GetComplaints() {
		m.complain(t.stage, complaint)
	}
	switch {
	case a.closed: // the complaint has ended the job
	case t.stage.outdated(status):
		m.excuse(a)
	case status.Ended():
		m.close(a, status)
	default:
		a.setFetching(a.fetching && !status.GetFetched())
		a.note(status)
		m.sight(a, status.GetActivity())
		if status.GetState() == messages.AttemptStatus_STATE_COMMIT_PENDING && t.granted == nil {
			t.granted = a
		}
		if t.granted == a {
			orders := m.ordersFor(a.on)
			orders.Commit = append(orders.Commit, a.id())
		}
	}
}

// excuse ends an attempt at no cost to its task.
func (m *Machine) excuse(a *attempt) { m.cutShort(a, messages.AttemptStatus_STATE_EXCUSED, "") }

func (m *Machine) cutShort(a *attempt, state messages.AttemptStatus_State, reason string) {
	if m.trackers[a.on.name] == a.on {
		m.ordersFor(a.on)
	}
	status := &messages.AttemptStatus{Attempt: a.id(), State: state}
	if reason != "" {
		status.Failure = &messages.Failure{Message: reason}
	}
	m.close(a, status)
}

func (m *Machine) close(a *attempt, status *messages.AttemptStatus) {
	t := a.task
	a.closed, t.live = true, slices.DeleteFunc(t.live, func(other *attempt) bool { return other == a })
	a.setFetching(false)
	t.stage.running--
	if t.granted == a {
		t.granted = nil
	}
	if status.GetState() == messages.AttemptStatus_STATE_SUCCEEDED {
		t.stage.finished(a)
	}
	ended := m.lastSighting(a, status)
	m.record(t, ended)
	m.account(t, ended)
}

// account applies the end of an attempt, as it happens and when the journal is replayed.
func (m *Machine) account(t *task, ended *messages.EndedAttempt) {
	s, status, cause := t.stage, ended.GetStatus(), ended.GetStatus().GetFailure()
	m.statusChanged = true
	m.remember(ended)
	m.counters.Add(counters.Tasks("Launched", s.input != nil), 1)
	switch status.GetState() {
	case messages.AttemptStatus_STATE_SUCCEEDED:
		m.win(t, ended)
	case messages.AttemptStatus_STATE_FAILED:
		m.counters.Add(counters.Tasks("Failed", s.input != nil), 1)
		s.failedAttempts++
		m.blame(t, ended.GetTracker(), cause)
	case messages.AttemptStatus_STATE_KILLED:
		m.counters.Add(counters.Tasks("Killed", s.input != nil), 1)
		t.setbacks++
		m.failAtLimit(t, ended.GetTracker(), cause, t.setbacks, maxSetbacks)
	default:
		m.counters.Add(counters.Tasks("Killed", s.input != nil), 1)
		if cause.GetBadRecord() > 0 {
			t.badRecords = append(t.badRecords, cause)
		}
	}
	m.review(t)
}

func (m *Machine) win(t *task, ended *messages.EndedAttempt) {
	former, on := t.winner, m.tracker(ended.GetTracker())
	t.winner, t.stage.wonAt, on.address = ended.GetStatus(), m.journal.length, ended.GetAddress()
	if former != nil {
		m.counters.Add(counters.RerunTasks, 1)
	}
	for _, size := range t.winner.GetLargestPartitions() {
		on.inputBytes[partition{size.GetShuffle(), size.GetPartition()}] += size.GetBytes()
	}
	m.weigh(t.winner.GetActivity(), former.GetActivity())
	m.offer(t, former, on)
	if !t.stage.Samples() {
		m.rejected += counters.Find(t.winner.GetCounters(), counters.RejectedRecords) - counters.Find(former.GetCounters(), counters.RejectedRecords)
	}
	if limit := m.job.Settings.MaxBadRecords; m.rejected > int64(limit) {
		m.end(messages.JobStatus_STATE_FAILED, &messages.Failure{Message: fmt.Sprintf(
			"the input has at least %d bad records, and --max-bad-records (%s) allows %d; raise it to keep them all, or leave it out to see the first",
			m.rejected, config.MaxBadRecords, limit)})
	}
}

// blame counts a failure against a task and its node. A node's first full disk is the node's fault alone.
func (m *Machine) blame(t *task, on string, cause *messages.Failure) {
	if cause.GetDiskFull() && m.strike(on, m.job.Settings.MaxFailuresPerTracker) {
		t.setbacks++
		m.failAtLimit(t, on, cause, t.setbacks, maxSetbacks)
		return
	}
	if t.failures++; !slices.Contains(t.failedOn, on) { // one bad task says little of a node
		t.failedOn = append(t.failedOn, on)
		m.strike(on, 1)
	}
	m.shun(t.failedOn)
	m.failAtLimit(t, on, cause, t.failures, t.stage.maxAttempts)
}

func (m *Machine) failAtLimit(t *task, on string, cause *messages.Failure, times int32, limit int) {
	if int(times) < limit && !cause.GetPermanent() {
		return
	}
	failure := &messages.Failure{}
	proto.Merge(failure, cause)
	failure.Task, failure.Attempts = fmt.Sprintf("task %d of stage %q", t.index, t.stage.GetName()), times
	failure.Attempt = &messages.AttemptID{Stage: t.stage.index, Task: t.index, Number: t.attempts - 1}
	if m.job.Plan.GetCluster() != "" {
		failure.Task += " on " + messages.NodeOf(on)
	}
	m.end(messages.JobStatus_STATE_FAILED, failure)
}
