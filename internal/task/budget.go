package task

import (
	"github.com/troupe-mr/troupe/internal/bucket"
	"github.com/troupe-mr/troupe/internal/output"
	"github.com/troupe-mr/troupe/internal/run"
	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/messages"
)

const (
	// InputBufferBytes is small enough to stay in the processor's cache between being read and being parsed.
	InputBufferBytes = 256 << 10
	// The least that a part gets, however many there are.
	leastShareBytes = 256 << 10

	// A buffer that sorts within the cache is quickest, so the default grows only to keep
	// the runs that a reducer merges near this number.
	leastSortBytes = 16 << 20
	runsPerJob     = 128
)

// A budget divides a slot's memory.
type budget struct {
	// fetchBytes is for a reducer's copies and merges.
	fetchBytes int
	// sinkBytes is for each sink that is a shuffle.
	sinkBytes int
	// bucketBytes is for a reducer to sort buckets in.
	bucketBytes int
	// heldBytes is for the values that a join holds.
	heldBytes int
}

func (a *Attempt) divideMemory(slotBytes int) budget {
	plan, stage := a.Job.Plan, a.Stage
	shuffles := len(stage.Targets(messages.Sink_KIND_SHUFFLE))
	fixed := InputBufferBytes + len(stage.Targets(messages.Sink_KIND_OUTPUT))*(output.BufferBytes+run.WriterBytes) + shuffles*run.WriterBytes
	for _, target := range stage.Targets(messages.Sink_KIND_OUTPUT) {
		if !storage.IsLocal(plan.GetOutputs()[target].GetPath()) {
			fixed += storage.RemoteWriterBytes
		}
	}
	// An eighth is left for the heap: lines longer than their buffer, decompressors, indexes.
	free := slotBytes - slotBytes/8 - fixed
	var b budget
	if stage.ReadsShuffle() {
		b.heldBytes = max(free/4, leastShareBytes)
		b.fetchBytes = max((free-b.heldBytes)/min(shuffles+1, 2), leastShareBytes)
	}
	b.sinkBytes = max((free-b.heldBytes-b.fetchBytes)/max(shuffles, 1), leastShareBytes)
	if stage.ReadsShuffle() && a.keyRanges(stage.GetShuffle()) > 0 {
		b.bucketBytes = min(b.fetchBytes/2, bucket.MostUnpackerBytes)
		b.fetchBytes -= b.bucketBytes
	}
	return b
}

func (a *Attempt) sortBytes(availableBytes int) int {
	if mib := a.Job.Settings.SortMiB; mib > 0 {
		return min(int(mib*(1<<20)), availableBytes)
	}
	return min(max(2*int(a.Job.Plan.GetInputBytes())/runsPerJob, leastSortBytes), availableBytes)
}

// HeldBytes returns how much memory the stage's function may fill with one key's values.
func (a *Attempt) HeldBytes() int { return a.budget.heldBytes }

// keyRanges is zero for a shuffle that is sure to be sorted by its maps.
func (a *Attempt) keyRanges(shuffle int32) int {
	return bucket.Count(a.Job.Plan.GetShuffles()[shuffle], a.Job.Plan.GetInputBytes(), a.Job.Settings.BucketBytes)
}
