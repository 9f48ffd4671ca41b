package diagnose

import (
	"testing"

	"github.com/troupe-mr/troupe/messages"
)

func TestANodeIsNotBlamedForItsTasks(t *testing.T) {
	run := func(node string, task int32, ms int64) *messages.AttemptRecord {
		return &messages.AttemptRecord{
			Attempt: &messages.AttemptID{Task: task}, Node: node, State: messages.AttemptStatus_STATE_SUCCEEDED, Span: &messages.Span{EndedUnixMs: ms},
			Activity: &messages.Activity{DoneBytes: 100, Phases: []*messages.Activity_Phase{{Kind: messages.Activity_Phase_KIND_MAP}}},
		}
	}
	loser, rival := run("b", 1, 9000), run("a", 1, 1000)
	loser.State, rival.Span.Speculative = messages.AttemptStatus_STATE_EXCUSED, true
	for name, c := range map[string]struct {
		attempts []*messages.AttemptRecord
		slow     bool
	}{
		"one slow task":       {[]*messages.AttemptRecord{run("b", 1, 60_000), run("b", 2, 1000)}, false},
		"every task slow":     {[]*messages.AttemptRecord{run("b", 1, 4000), run("b", 2, 4000)}, true},
		"a little slower":     {[]*messages.AttemptRecord{run("b", 1, 2500), run("b", 2, 2500)}, false},
		"beaten by a rival":   {[]*messages.AttemptRecord{rival, loser}, true},
		"stopped with no one": {[]*messages.AttemptRecord{loser}, false},
	} {
		if advice := slowNode([][]*messages.AttemptRecord{append(c.attempts, run("a", 0, 1000))}); (advice != nil) != c.slow {
			t.Errorf("%s: got %v", name, advice)
		}
	}
}
