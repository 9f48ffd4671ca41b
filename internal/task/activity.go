package task

import (
	"slices"
	"sync"
	"time"

	"github.com/troupe-mr/troupe/messages"
)

// An activity follows an attempt for those who watch it, from other goroutines.
type activity struct {
	born time.Time

	mu         sync.Mutex
	phases     []*messages.Activity_Phase
	inputBytes int64
	// doneBytes is called with the lock held.
	doneBytes func() int64
}

func (v *activity) enter(kind messages.Activity_Phase_Kind) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if n := len(v.phases); n == 0 || v.phases[n-1].GetKind() != kind {
		v.phases = append(v.phases, &messages.Activity_Phase{Kind: kind, FromMs: time.Since(v.born).Milliseconds()})
	}
}

func (v *activity) measure(inputBytes int64, doneBytes func() int64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.inputBytes, v.doneBytes = inputBytes, doneBytes
}

// Activity tells how far the attempt has come. Any goroutine may call it.
func (a *Attempt) Activity() *messages.Activity {
	v := &a.activity
	v.mu.Lock()
	defer v.mu.Unlock()
	told := &messages.Activity{AgeMs: time.Since(v.born).Milliseconds(), Phases: slices.Clone(v.phases), InputBytes: v.inputBytes}
	if v.doneBytes != nil {
		told.DoneBytes = min(v.doneBytes(), v.inputBytes)
	}
	return told
}
