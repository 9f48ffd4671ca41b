package jobstate

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/messages"
)

// mapOutputsPerOrders keeps a message small, however many maps there are.
const mapOutputsPerOrders = 1000

// A tracker is what the job has on one TaskTracker.
type tracker struct {
	name, address string
	attempts      []*attempt // that hold a slot
	// mapOutputs is how many of the job's events it has, or has been sent.
	mapOutputs int
	// inputBytes estimates what it holds for the reducers of which it holds much.
	inputBytes map[partition]int64
}

type partition struct{ shuffle, index int32 }

func (m *Machine) tracker(name string) *tracker {
	if m.trackers[name] == nil {
		m.trackers[name] = &tracker{name: name, inputBytes: map[partition]int64{}}
	}
	return m.trackers[name]
}

// allTrackers has a fixed order, so that the same events give the same effects.
func (m *Machine) allTrackers() (all []*tracker) {
	for _, name := range slices.Sorted(maps.Keys(m.trackers)) {
		all = append(all, m.trackers[name])
	}
	return all
}

// Reported takes the job's part of a heartbeat, and answers it.
func (m *Machine) Reported(report *messages.JobReport) Effects {
	t := m.trackers[report.GetTracker()]
	switch {
	case t == nil:
	case m.ending.verdict == undecided:
		m.reconcile(t, report)
		m.yieldToProducers()
	case report.GetPurged():
		for range t.attempts {
			m.released = append(m.released, t.name)
		}
		delete(m.trackers, t.name)
	default:
		m.send(t, &messages.Orders{Purge: true})
	}
	return m.settle()
}

// Lost takes the news that a tracker is gone. If it ran or held anything that is still needed, the run ends.
func (m *Machine) Lost(name string) Effects {
	t := m.trackers[name]
	delete(m.trackers, name)
	spent := m.spentShuffles()
	needed := func(o *messages.MapOutput) bool {
		return o.GetTracker() == name && !slices.Contains(spent, o.GetShuffle())
	}
	if t != nil && m.ending.verdict == undecided && (len(t.attempts) > 0 || slices.ContainsFunc(m.mapOutputs, needed)) {
		return Effects{&messages.Restart{Run: m.name(), Reason: "it lost the node " + name}}
	}
	return m.settle()
}

func (m *Machine) reconcile(t *tracker, report *messages.JobReport) {
	t.address = report.GetAddress()
	orders := &messages.Orders{}
	reported := map[messages.AttemptKey]*messages.AttemptStatus{}
	for _, status := range report.GetAttempts() {
		if reported[status.GetAttempt().Key()] = status; status.Ended() {
			orders.Acknowledge = append(orders.Acknowledge, status.GetAttempt())
		}
	}
	knownOutputs := len(m.mapOutputs)
	t.attempts = slices.DeleteFunc(t.attempts, func(a *attempt) bool {
		switch status := reported[a.id().Key()]; {
		case status == nil:
			orders.Launch = append(orders.Launch, a.launch)
		case status.Ended():
			m.attemptEnded(a, t, status)
			return true
		case a.preempted:
			orders.Kill = append(orders.Kill, a.id())
		case status.GetState() == messages.AttemptStatus_STATE_COMMIT_PENDING && a.grant():
			orders.Commit = append(orders.Commit, a.id())
		}
		return false
	})
	if m.ending.verdict != undecided {
		return
	}
	orders.ReleaseShuffles = slices.DeleteFunc(m.spentShuffles(), func(s int32) bool { return slices.Contains(report.GetReleasedShuffles(), s) })
	t.mapOutputs = int(report.GetMapOutputs())
	m.send(t, orders)
	if len(m.mapOutputs) > knownOutputs {
		for _, other := range m.allTrackers() {
			m.send(other, &messages.Orders{})
		}
	}
}

// send adds the events that the tracker's reducers lack, and sends orders that are not empty.
func (m *Machine) send(t *tracker, orders *messages.Orders) {
	reduces := !orders.GetPurge() && slices.ContainsFunc(t.attempts, func(a *attempt) bool { return a.stage.ReadsShuffle() })
	for ; ; orders = new(messages.Orders) {
		if end := min(t.mapOutputs+mapOutputsPerOrders, len(m.mapOutputs)); reduces && t.mapOutputs < end {
			orders.FirstMapOutput, orders.MapOutputs = int32(t.mapOutputs), m.mapOutputs[t.mapOutputs:end:end]
			t.mapOutputs = end
		}
		if proto.Size(orders) == 0 {
			return
		}
		orders.Run, orders.Epoch, orders.Tracker = m.name(), m.run.Epoch, t.name
		orders.JobDir, orders.Executable = m.job.Dir, m.job.Plan.GetProgram().GetExecutable()
		m.emit(orders)
	}
}
