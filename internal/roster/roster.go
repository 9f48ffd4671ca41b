// Package roster is the JobTracker's memory of its TaskTrackers and jobs. It does no
// I/O: each method takes an event, and returns the messages that follow from it.
package roster

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/messages"
)

// A Roster knows which trackers there are, and which jobs each has been given.
type Roster struct {
	trackers map[string]*tracker
	running  map[string]bool
}

type tracker struct {
	sequence        uint64
	slots           int32
	slotMemoryBytes int64
	jobs            []string // that have sent it orders
}

// New returns an empty roster.
func New() *Roster { return &Roster{trackers: map[string]*tracker{}, running: map[string]bool{}} }

// Admit notes that a job is running.
func (r *Roster) Admit(job string) { r.running[job] = true }

// Retire notes that a job has ended.
func (r *Roster) Retire(job string) { delete(r.running, job) }

// Ordered notes that a job has sent a tracker orders, and so wants to hear from it.
func (r *Roster) Ordered(orders *messages.Orders) {
	if t := r.trackers[orders.GetTracker()]; t != nil && !slices.Contains(t.jobs, orders.GetJob()) {
		t.jobs = append(t.jobs, orders.GetJob())
	}
}

// Heartbeat returns a JobReport for each job that the tracker has or should have, Orders
// to forget those that have ended, and an Offer. A late heartbeat gives nothing.
func (r *Roster) Heartbeat(beat *messages.Heartbeat) (effects []proto.Message) {
	name := beat.GetTracker()
	t := r.trackers[name]
	if t == nil {
		t = new(tracker)
		r.trackers[name] = t
	} else if beat.GetSequence() <= t.sequence {
		return nil
	}
	t.sequence, t.slots, t.slotMemoryBytes = beat.GetSequence(), beat.GetSlots(), beat.GetSlotMemoryBytes()

	reported := map[string]bool{}
	for _, report := range beat.GetJobs() {
		if reported[report.GetJob()] = true; r.running[report.GetJob()] {
			effects = append(effects, report)
		} else {
			effects = append(effects, &messages.Orders{Job: report.GetJob(), Tracker: name, Forget: true})
		}
	}
	t.jobs = slices.DeleteFunc(t.jobs, func(job string) bool { return !r.running[job] })
	for _, job := range t.jobs {
		if !reported[job] {
			effects = append(effects, &messages.JobReport{Job: job, Tracker: name})
		}
	}
	return append(effects, &messages.Offer{Tracker: name, Slots: t.slots})
}

// Describe sums up the trackers.
func (r *Roster) Describe() *messages.ClusterInfo {
	info := &messages.ClusterInfo{}
	for _, t := range r.trackers {
		if info.GetSlots() == 0 || t.slotMemoryBytes < info.GetSlotMemoryBytes() {
			info.SlotMemoryBytes = t.slotMemoryBytes
		}
		info.Slots += t.slots
	}
	return info
}
