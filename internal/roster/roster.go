// Package roster is the JobTracker's memory of its TaskTrackers and runs. It does no
// I/O: each method takes an event, and returns the messages that follow from it.
package roster

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/messages"
)

// LeaseTicks is the silence after which a tracker is lost. Counting ticks, not time,
// keeps a leader that wakes from a pause from losing every node at once.
const LeaseTicks = 5

// A Roster knows which trackers there are, and which runs each has been given.
type Roster struct {
	epoch    int32
	trackers map[string]*tracker
	running  map[string]bool
}

type tracker struct {
	last        *messages.Heartbeat
	silentTicks int
	runs        []string // that have sent it orders
}

// New returns the empty roster of a leader.
func New(epoch int32) *Roster {
	return &Roster{epoch: epoch, trackers: map[string]*tracker{}, running: map[string]bool{}}
}

// Admit notes that a run has begun.
func (r *Roster) Admit(run string) { r.running[run] = true }

// Retire notes that a run has ended.
func (r *Roster) Retire(run string) { delete(r.running, run) }

// Ordered passes on a run's orders, and notes that it wants to hear from the tracker.
// If that has been lost since its slot was assigned, the run is told so instead.
func (r *Roster) Ordered(orders *messages.Orders) proto.Message {
	t := r.trackers[orders.GetTracker()]
	if t == nil {
		return &messages.TrackerLost{Tracker: orders.GetTracker(), Run: orders.GetRun()}
	}
	if !slices.Contains(t.runs, orders.GetRun()) {
		t.runs = append(t.runs, orders.GetRun())
	}
	return orders
}

// Heartbeat returns a JobReport for each run that the tracker has or should have, Orders
// to forget those that have ended, and an Offer. A late heartbeat gives nothing.
func (r *Roster) Heartbeat(beat *messages.Heartbeat) (effects []proto.Message) {
	name := beat.GetTracker()
	t := r.trackers[name]
	switch {
	case t == nil:
	case beat.GetIncarnation() < t.last.GetIncarnation():
		return nil
	case beat.GetIncarnation() > t.last.GetIncarnation():
		effects, t = r.lose(name), nil
	case beat.GetSequence() <= t.last.GetSequence():
		return nil
	}
	if t == nil {
		t = new(tracker)
		r.trackers[name] = t
	}
	if t.last, t.silentTicks = beat, 0; beat.GetLeaving() {
		return append(effects, r.lose(name)...)
	}

	reported := map[string]bool{}
	for _, report := range beat.GetJobs() {
		if reported[report.GetRun()] = true; r.running[report.GetRun()] {
			effects = append(effects, report)
		} else {
			effects = append(effects, &messages.Orders{Run: report.GetRun(), Epoch: r.epoch, Tracker: name, Forget: true})
		}
	}
	t.runs = slices.DeleteFunc(t.runs, func(run string) bool { return !r.running[run] })
	for _, run := range t.runs {
		if !reported[run] {
			effects = append(effects, &messages.JobReport{Run: run, Tracker: name})
		}
	}
	return append(effects, &messages.Offer{Tracker: name, Slots: t.slots()})
}

func (t *tracker) slots() int32 {
	if t.last.GetDraining() {
		return 0
	}
	return t.last.GetSlots()
}

// lose tells the Scheduler, and then each run that the tracker was part of.
func (r *Roster) lose(name string) []proto.Message {
	effects := []proto.Message{&messages.TrackerLost{Tracker: name}}
	for _, run := range r.trackers[name].runs {
		effects = append(effects, &messages.TrackerLost{Tracker: name, Run: run})
	}
	delete(r.trackers, name)
	return effects
}

// Tick marks one heartbeat interval, and loses the trackers whose leases have run out.
func (r *Roster) Tick() (effects []proto.Message) {
	for _, name := range slices.Sorted(maps.Keys(r.trackers)) {
		if r.trackers[name].silentTicks++; r.trackers[name].silentTicks > LeaseTicks {
			effects = append(effects, r.lose(name)...)
		}
	}
	return effects
}

// Nodes describes the trackers, in order of name.
func (r *Roster) Nodes(leader string) (nodes []*messages.NodeInfo) {
	for _, name := range slices.Sorted(maps.Keys(r.trackers)) {
		t := r.trackers[name]
		nodes = append(nodes, &messages.NodeInfo{
			Name: name, Leader: name == leader, Address: t.last.GetAddress(), Platform: t.last.GetPlatform(), Draining: t.last.GetDraining(),
			Slots: t.slots(), Running: t.last.GetRunning(), MemoryBytes: int64(t.last.GetSlots()) * t.last.GetSlotMemoryBytes(),
		})
	}
	return nodes
}
