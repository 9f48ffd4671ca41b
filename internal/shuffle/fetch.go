package shuffle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/merge"
	"github.com/troupe-mr/troupe/internal/run"
	"github.com/troupe-mr/troupe/messages"
)

// runBits is the room for a run's number in a segment's origin; io.sort.factor bounds the runs.
const runBits = 10

// Fetch adds this reducer's partition of a map output. After an error it has added nothing.
// It never waits for memory: what finds no room goes to disk, or stays where it is.
func (in *Inbox) Fetch(ctx context.Context, output *messages.MapOutput) error {
	p, err := in.source(ctx, output, in.partition)
	if err != nil {
		return err
	}
	defer p.Close()
	var sizeBytes, costBytes int64
	segments := make([]merge.Segment, len(p.Extents))
	for i, e := range p.Extents {
		segments[i] = merge.Segment{Extent: e, Path: p.Place, Origin: uint64(output.GetProducer())<<runBits | uint64(i)}
		sizeBytes += e.Size
		costBytes += e.Size + int64(e.ReaderBytes())
	}

	// In place, only a segment smaller than its read buffer is worth copying.
	worthCopying := !p.InPlace || sizeBytes <= int64(len(segments))*run.BlockBytes
	list, how := &in.disk, counters.ReadInPlace
	switch {
	case worthCopying && in.reserve(costBytes):
		list, how, err = &in.memory, counters.CopiedToMemory, in.copyAll(p, segments, in.copyToMemory)
	case !p.InPlace:
		how, err = counters.CopiedToDisk, in.copyAll(p, segments, in.copyToDisk)
	}

	in.mu.Lock()
	defer in.mu.Unlock()
	if list == &in.memory {
		if err != nil {
			in.reservedBytes -= costBytes
		} else {
			in.memoryBytes += costBytes
		}
	}
	if err != nil {
		return fmt.Errorf("copy %s: %w", p.Place, err)
	}
	*list = append(*list, segments...)
	in.counters.Add(how, 1)
	in.counters.Add(counters.ShuffledMaps, 1)
	in.counters.Add(counters.MergedMapOutputs, 1)
	in.counters.Add(counters.ReduceShuffleBytes, sizeBytes)
	return nil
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

func (in *Inbox) copyAll(body io.Reader, segments []merge.Segment, copyOne func(io.Reader, *merge.Segment) error) error {
	for i := range segments {
		segments[i].Offset = 0
		if err := copyOne(body, &segments[i]); err != nil {
			return errors.Join(err, merge.Discard(segments, in.merger.Memory))
		}
	}
	return nil
}

func (in *Inbox) copyToMemory(body io.Reader, segment *merge.Segment) error {
	segment.Data = in.merger.Memory.Alloc(int(segment.Size))
	_, err := io.ReadFull(body, segment.Data)
	return err
}

func (in *Inbox) copyToDisk(body io.Reader, segment *merge.Segment) error {
	file, err := os.CreateTemp(in.merger.Dir, "copy-")
	if err != nil {
		return err
	}
	segment.Path, segment.Temporary = file.Name(), true
	buffer := in.merger.Memory.Alloc(run.WriterBytes)
	defer in.merger.Memory.Free(buffer)
	for left := segment.Size; left > 0 && err == nil; left -= int64(len(buffer)) {
		piece := buffer[:min(left, int64(len(buffer)))]
		if _, err = io.ReadFull(body, piece); err == nil {
			_, err = file.Write(piece)
		}
	}
	return errors.Join(err, file.Close())
}
