package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/troupe-mr/troupe/messages"
)

// work is what attempts have got through, and in what time. Waiting for maps or a commit does not count.
type work struct{ bytes, ms int64 }

func (w work) plus(other work) work { return work{w.bytes + other.bytes, w.ms + other.ms} }

func workOf(a *messages.AttemptRecord) work {
	from, to := int64(-1), a.GetSpan().GetEndedUnixMs()-a.GetSpan().GetBegunUnixMs()
	for _, phase := range a.GetActivity().GetPhases() {
		if kind := phase.GetKind(); kind == messages.Activity_Phase_KIND_COMMIT {
			to = phase.GetFromMs()
		} else if kind != messages.Activity_Phase_KIND_COPY && from < 0 {
			from = phase.GetFromMs()
		}
	}
	if from < 0 {
		return work{}
	}
	return work{max(a.GetActivity().GetDoneBytes(), 1), max(to-from, 0)}
}

// A tally compares a node's attempts with what the other nodes would have taken.
type tally struct {
	attempts, slow int
	// beaten says that another node has done a slow attempt's very task in less time.
	beaten        bool
	tookMs, dueMs int64
}

// A slow task or two may be the data's doing.
func (t *tally) isSlow() bool {
	return (t.beaten || t.slow >= 2 && 2*t.slow > t.attempts) && t.tookMs >= factor*t.dueMs
}

func slowNode(byStage [][]*messages.AttemptRecord) (advice *messages.Advice) {
	tallies := map[string]*tally{}
	for _, attempts := range byStage {
		compare(attempts, tallies)
	}
	mostLostMs := int64(leastLostMs)
	for _, node := range slices.Sorted(maps.Keys(tallies)) {
		if t := tallies[node]; t.isSlow() && t.tookMs-t.dueMs >= mostLostMs {
			mostLostMs, advice = t.tookMs-t.dueMs, &messages.Advice{Kind: SlowNode, Text: fmt.Sprintf(
				"%s took %.1f s over work that the other nodes do in %.1f s. Check its load, its disk and its --slots.", node, float64(t.tookMs)/1000, float64(t.dueMs)/1000)}
		}
	}
	return advice
}

// compare looks at the attempts of one stage that have succeeded, or have lost to a rival.
func compare(attempts []*messages.AttemptRecord, tallies map[string]*tally) {
	var all work
	byNode, rivals := map[string]work{}, map[int32]*messages.AttemptRecord{}
	for _, a := range attempts {
		if a.GetState() == messages.AttemptStatus_STATE_SUCCEEDED {
			if all, byNode[a.GetNode()] = all.plus(workOf(a)), byNode[a.GetNode()].plus(workOf(a)); a.GetSpan().GetSpeculative() {
				rivals[a.GetAttempt().GetTask()] = a
			}
		}
	}
	for _, a := range attempts {
		own, w, rival := byNode[a.GetNode()], workOf(a), rivals[a.GetAttempt().GetTask()]
		beaten := a.GetState() == messages.AttemptStatus_STATE_EXCUSED && rival != nil && w.ms > 0
		if all.bytes == own.bytes || !beaten && a.GetState() != messages.AttemptStatus_STATE_SUCCEEDED {
			continue
		}
		if tallies[a.GetNode()] == nil {
			tallies[a.GetNode()] = new(tally)
		}
		t, dueMs := tallies[a.GetNode()], int64(float64(all.ms-own.ms)/float64(all.bytes-own.bytes)*float64(w.bytes))
		if beaten {
			dueMs = workOf(rival).ms
		}
		if t.attempts, t.tookMs, t.dueMs = t.attempts+1, t.tookMs+w.ms, t.dueMs+dueMs; w.ms > 2*dueMs+noiseMs {
			t.slow, t.beaten = t.slow+1, t.beaten || beaten
		}
	}
}
