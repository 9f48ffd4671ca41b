package jobstate

import (
	"slices"

	"github.com/troupe-mr/troupe/internal/sample"
	"github.com/troupe-mr/troupe/messages"
)

type shuffle struct {
	*messages.Shuffle
	producers, consumers []*stage
	// outputs is by producer. It has nil where there is none to fetch, which missing counts.
	outputs []*messages.MapOutput
	missing int
	// generation is the sum of the winners' digests, whether or not their files still exist.
	// It means something once no producer is unwon.
	generation uint64
	unwon      int
	wonBytes   int64
	// needed says that a consumer has yet to fetch from it.
	needed     bool
	boundaries *messages.Boundaries
}

// outdated reports whether an attempt has consumed anything but what the producers' winners wrote.
func (s *stage) outdated(status *messages.AttemptStatus) bool {
	return status.GetFetched() && s.input.unwon == 0 && status.GetConsumed() != s.input.generation
}

func (f feed) output(status *messages.AttemptStatus) *messages.MapOutput {
	return &messages.MapOutput{
		Shuffle: f.GetTarget(), Sink: f.GetId(), Producer: f.GetFirstProducer() + status.GetAttempt().GetTask(),
		Attempt: status.GetAttempt(), Fingerprint: status.GetFingerprint(),
	}
}

// offer puts a new winner's outputs in the place of the former's, if there was one.
func (m *Machine) offer(t *task, former *messages.AttemptStatus, on *tracker) {
	for _, f := range t.stage.feeds {
		sh, output := f.shuffle, f.output(t.winner)
		output.Tracker, output.Address = on.name, on.address
		if sh.outputs[output.GetProducer()] == nil {
			sh.missing--
		}
		sh.outputs[output.GetProducer()], on.outputs, m.events = output, append(on.outputs, output), append(m.events, output)
		if sh.generation += output.Digest(); former == nil {
			sh.unwon--
		} else {
			sh.generation -= f.output(former).Digest()
		}
		if sh.unwon == 0 && (former == nil || former.GetFingerprint() != output.GetFingerprint()) {
			m.reviewAll(sh.consumers)
		}
		m.announce(sh)
	}
}

// promptTrackers is the most that hear of each output at once. More wait for their next heartbeats, or for the last output.
const promptTrackers = 32

func (m *Machine) announce(sh *shuffle) {
	if sh.missing == 0 || len(m.trackers) <= promptTrackers {
		for _, t := range m.allTrackers() {
			if m.lacksEvents(t) {
				m.ordersFor(t)
			}
		}
	}
}

// withdraw notes that an output can no longer be fetched, and reports whether that is news.
func (m *Machine) withdraw(output *messages.MapOutput) bool {
	sh := m.shuffles[output.GetShuffle()]
	if sh.outputs[output.GetProducer()] != output {
		return false
	}
	sh.outputs[output.GetProducer()] = nil
	sh.missing++
	m.review(m.taskOf(output.GetAttempt()))
	return true
}

// revoke is withdraw for an output that reducers may still be trying to fetch.
func (m *Machine) revoke(output *messages.MapOutput) {
	if m.withdraw(output) {
		m.events = append(m.events, &messages.MapOutput{Shuffle: output.GetShuffle(), Producer: output.GetProducer()})
	}
}

// complain takes a consumer's word that it cannot read an output. If the consumer's
// node is at fault, it is the producers' that get benched, and the work moves to it.
func (m *Machine) complain(consumer *stage, complaint *messages.Failure) {
	t := m.taskOf(complaint.GetUnusable())
	if t == nil {
		return
	}
	for _, f := range t.stage.feeds {
		output := f.shuffle.outputs[f.GetFirstProducer()+t.index]
		if f.shuffle == consumer.input && output != nil && output.GetAttempt().Key() == complaint.GetUnusable().Key() {
			m.revoke(output)
			m.strike(output.GetTracker(), 1)
			t.setbacks++
			m.failAtLimit(t, output.GetTracker(), complaint, t.setbacks, maxSetbacks)
		}
	}
}

// reviewShuffles has lost outputs made again when they come to be needed, which may need
// those of an earlier shuffle in turn, and has files go when all consumers are done.
func (m *Machine) reviewShuffles() {
	for changed := true; changed; {
		changed = false
		for _, sh := range m.shuffles {
			if needed := slices.ContainsFunc(sh.consumers, func(s *stage) bool { return s.queued+s.fetching > 0 }); needed != sh.needed {
				sh.needed, changed = needed, true
				m.reviewAll(sh.producers)
			}
		}
	}
	for _, sh := range m.shuffles {
		inUse := func(s *stage) bool { return s.queued+s.running > 0 || m.unsettled(s) }
		if sh.missing < len(sh.outputs) && !slices.ContainsFunc(sh.consumers, inUse) {
			m.discard(sh)
		}
	}
}

func (m *Machine) discard(sh *shuffle) {
	for _, output := range sh.outputs {
		if output != nil && m.withdraw(output) {
			orders := m.ordersFor(m.trackers[output.GetTracker()])
			orders.Discard = append(orders.Discard, output)
		}
	}
}

// boundariesOf gives the same in every term, as the samplers' winners are journalled and never replaced.
func (m *Machine) boundariesOf(f feed, samplers []*stage) *messages.Boundaries {
	if f.shuffle.boundaries == nil {
		var samples []*messages.Sample
		for _, s := range samplers {
			for i := range s.tasks {
				if s.GetSinks()[0].GetTarget() == f.GetTarget() {
					samples = append(samples, s.tasks[i].winner.GetSample())
				}
			}
		}
		f.shuffle.boundaries = sample.Boundaries(samples, int(f.shuffle.GetPartitions()))
	}
	return f.shuffle.boundaries
}
