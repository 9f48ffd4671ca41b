package shuffle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/merge"
	"github.com/troupe-mr/troupe/internal/run"
	"github.com/troupe-mr/troupe/messages"
)

// runBits is the room for a run's number in a segment's origin; io.sort.factor bounds the runs.
const runBits = 10

// Fetch adds this reducer's partition of a map output. After an error, or once ctx has ended, it adds nothing.
// It never waits for memory: what finds no room goes to disk, or stays where it is.
func (in *Inbox) Fetch(ctx context.Context, output *messages.MapOutput) error {
	blame := func(err error) error {
		return failure.Unusable(output.GetAttempt(), fmt.Errorf("the output of %s on %s cannot be used: %w; check that node's scratch disk, and that others can reach its --advertise address",
			output.GetAttempt().Name(), messages.NodeOf(output.GetTracker()), err))
	}
	p, err := in.source(ctx, output, in.partition)
	if err != nil {
		return blame(err)
	}
	defer p.Close()
	read := func(b []byte) error {
		in.merger.Pulse.Beat()
		if _, err := io.ReadFull(p, b); err != nil {
			return blame(err)
		}
		return nil
	}
	var sizeBytes, costBytes int64
	segments := make([]merge.Segment, len(p.Extents))
	for i, e := range p.Extents {
		segments[i] = merge.Segment{Extent: e, Path: p.Place, Origin: uint64(output.GetProducer())<<runBits | uint64(i), Blame: blame}
		sizeBytes += e.Size
		costBytes += e.Size + int64(e.ReaderBytes())
	}

	// In place, only a segment smaller than its read buffer is worth copying.
	worthCopying := !p.InPlace || sizeBytes <= int64(len(segments))*run.BlockBytes
	list, how := &in.disk, counters.ReadInPlace
	switch {
	case worthCopying && in.reserve(costBytes):
		list, how, err = &in.memory, counters.CopiedToMemory, in.copyAll(read, segments, in.copyToMemory)
	case !p.InPlace:
		how, err = counters.CopiedToDisk, in.copyAll(read, segments, in.copyToDisk)
	}

	in.mu.Lock()
	defer in.mu.Unlock()
	if err == nil && ctx.Err() != nil {
		err = errors.Join(ctx.Err(), merge.Discard(segments, in.merger.Memory))
	}
	if list == &in.memory {
		if err != nil {
			in.reservedBytes -= costBytes
		} else {
			in.memoryBytes += costBytes
		}
	}
	if err != nil {
		return err
	}
	in.merger.Pulse.Beat()
	*list, in.taken[output] = append(*list, segments...), true
	in.counters.Add(how, 1)
	in.counters.Add(counters.ShuffledMaps, 1)
	in.counters.Add(counters.MergedMapOutputs, 1)
	in.counters.Add(counters.ReduceShuffleBytes, sizeBytes)
	return nil
}

// Took reports, once, that a Fetch of the output has succeeded.
func (in *Inbox) Took(output *messages.MapOutput) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	defer delete(in.taken, output)
	return in.taken[output]
}

func (in *Inbox) reserve(bytes int64) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if float64(bytes) > float64(in.bufferBytes)*in.settings.MemoryCopyShare || in.reservedBytes+bytes > in.bufferBytes {
		return false
	}
	in.reservedBytes += bytes
	return true
}

// A filler fills a buffer with the next bytes of a partition.
type filler func([]byte) error

func (in *Inbox) copyAll(fill filler, segments []merge.Segment, copyOne func(filler, *merge.Segment) error) error {
	for i := range segments {
		segments[i].Offset = 0
		if err := copyOne(fill, &segments[i]); err != nil {
			return errors.Join(err, merge.Discard(segments, in.merger.Memory))
		}
	}
	return nil
}

func (in *Inbox) copyToMemory(fill filler, segment *merge.Segment) error {
	segment.Data = in.merger.Memory.Alloc(int(segment.Size))
	return fill(segment.Data)
}

func (in *Inbox) copyToDisk(fill filler, segment *merge.Segment) error {
	file, err := os.CreateTemp(in.merger.Dir, "copy-")
	if err != nil {
		return err
	}
	segment.Path, segment.Temporary = file.Name(), true
	in.merger.RewrittenBytes.Add(segment.Size)
	buffer := in.merger.Memory.Alloc(run.WriterBytes)
	defer in.merger.Memory.Free(buffer)
	for left := segment.Size; left > 0 && err == nil; left -= int64(len(buffer)) {
		piece := buffer[:min(left, int64(len(buffer)))]
		if err = fill(piece); err == nil {
			_, err = file.Write(piece)
		}
	}
	return errors.Join(err, file.Close())
}
