// Package slots decides which job gets which slot. It does no I/O: each method takes
// an event, and returns the Assignments and Prompts that follow from it.
package slots

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/messages"
)

// A Ledger knows the slots of each TaskTracker, and who holds them.
type Ledger struct {
	trackers map[string]*tracker
	// idle holds the trackers that had a free slot when last heard from, and have not been prompted.
	idle  []*tracker
	queue []*job // in order of arrival
}

type tracker struct {
	name        string
	slots, used int
	idle        bool
}

type job struct {
	id       string
	runnable int
	held     map[*tracker]int
}

// NewLedger returns a ledger without trackers or jobs.
func NewLedger() *Ledger { return &Ledger{trackers: map[string]*tracker{}} }

// Offer fills the free slots of a tracker that has just sent a heartbeat.
func (l *Ledger) Offer(offer *messages.Offer) []proto.Message {
	t := l.trackers[offer.GetTracker()]
	if t == nil {
		t = &tracker{name: offer.GetTracker()}
		l.trackers[t.name] = t
	}
	t.slots = int(offer.GetSlots())
	return l.prompt(l.fill(nil, t))
}

// Demand takes what a job now wants. A slot comes back by a heartbeat, so it is filled at once.
func (l *Ledger) Demand(demand *messages.Demand) (effects []proto.Message) {
	at := slices.IndexFunc(l.queue, func(j *job) bool { return j.id == demand.GetJob() })
	if at < 0 {
		at, l.queue = len(l.queue), append(l.queue, &job{id: demand.GetJob(), held: map[*tracker]int{}})
	}
	j := l.queue[at]
	j.runnable = int(demand.GetRunnable())
	if demand.GetRetired() {
		l.queue = slices.Delete(l.queue, at, at+1)
		for t, n := range j.held {
			t.used -= n // filled at its next heartbeat
		}
		return nil
	}
	for _, name := range demand.GetReleased() {
		if t := l.trackers[name]; j.held[t] > 0 {
			j.held[t]--
			t.used--
			effects = l.fill(effects, t)
		}
	}
	return l.prompt(effects)
}

func (l *Ledger) fill(effects []proto.Message, t *tracker) []proto.Message {
	for _, j := range l.queue {
		if n := min(j.runnable, t.slots-t.used); n > 0 {
			j.runnable, j.held[t], t.used = j.runnable-n, j.held[t]+n, t.used+n
			effects = append(effects, &messages.Assignment{Job: j.id, Tracker: t.name, Slots: int32(n)})
		}
	}
	if t.used < t.slots && !t.idle {
		t.idle, l.idle = true, append(l.idle, t)
	}
	return effects
}

// prompt asks idle trackers for a heartbeat when there is work, so that no job waits on a timer.
func (l *Ledger) prompt(effects []proto.Message) []proto.Message {
	wanted := 0
	for _, j := range l.queue {
		wanted += j.runnable
	}
	for ; wanted > 0 && len(l.idle) > 0; l.idle = l.idle[1:] {
		t := l.idle[0]
		if t.idle = false; t.used < t.slots {
			wanted -= t.slots - t.used
			effects = append(effects, &messages.Prompt{Tracker: t.name})
		}
	}
	return effects
}
