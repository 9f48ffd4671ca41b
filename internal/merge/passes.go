package merge

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync/atomic"

	"github.com/troupe-mr/troupe/internal/arena"
	"github.com/troupe-mr/troupe/internal/pulse"
	"github.com/troupe-mr/troupe/internal/run"
)

// recordsPerCancelCheck keeps the look at the context out of the profile.
const recordsPerCancelCheck = 4096

// A Merger merges segments within limits. It is safe for concurrent use.
type Merger struct {
	// Factor is the most segments on disk that one merge reads: io.sort.factor.
	Factor int
	// BufferBytes bounds the read buffers of one merge, though it always takes two segments.
	BufferBytes int
	Compression run.Compression
	Memory      *arena.Arena
	// Dir holds the temporary files.
	Dir   string
	Pulse *pulse.Pulse

	// Spilled counts the records written to temporary files.
	Spilled atomic.Int64
	// RewrittenBytes counts what has gone to disk once more because there was too much to merge at once.
	RewrittenBytes atomic.Int64
}

// ToFile merges segments into a temporary file, whose records remember their origins.
func (m *Merger) ToFile(ctx context.Context, segments []Segment) (merged Segment, err error) {
	stream, err := m.Open(segments)
	if err != nil {
		return Segment{}, err
	}
	defer func() { err = errors.Join(err, stream.Close()) }()
	file, err := os.CreateTemp(m.Dir, "merged-")
	if err != nil {
		return Segment{}, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	buffer := m.Memory.Alloc(run.WriterBytes)
	defer m.Memory.Free(buffer)

	w := run.NewWriter(file, buffer, 1, m.Compression)
	for n := 0; n%recordsPerCancelCheck != 0 || ctx.Err() == nil; n++ {
		key, value, ok := stream.Next()
		if !ok {
			break
		}
		w.AppendFrom(stream.Origin(), key, value)
	}
	if err := cmp.Or(ctx.Err(), stream.Err(), w.EndSegment(), w.Close()); err != nil {
		return Segment{}, err
	}
	m.Spilled.Add(w.Extent(0, 0).Records)
	m.RewrittenBytes.Add(w.Size())
	return Segment{Extent: w.Extent(0, 0), Path: file.Name(), Temporary: true}, nil
}

// Pass merges up to count of the smallest segments into one, and returns it with the others.
func (m *Merger) Pass(ctx context.Context, segments []Segment, count int) ([]Segment, error) {
	slices.SortFunc(segments, func(a, b Segment) int { return cmp.Compare(a.Size, b.Size) })
	count = m.fanIn(segments[:count])
	merged, err := m.ToFile(ctx, segments[:count])
	return append(segments[count:], merged), err
}

// fanIn returns how many of the first segments one merge can take.
func (m *Merger) fanIn(segments []Segment) int {
	bufferBytes := 0
	for i, segment := range segments {
		if bufferBytes += segment.ReaderBytes(); i == m.Factor || i >= 2 && bufferBytes > m.BufferBytes {
			return i
		}
	}
	return len(segments)
}

// Narrow makes passes over segments on disk until one merge can take all that are left.
func (m *Merger) Narrow(ctx context.Context, segments []Segment) ([]Segment, error) {
	for {
		fanIn := m.fanIn(segments)
		if fanIn == len(segments) {
			return segments, nil
		}
		// The first pass takes only what lets every later one be full, which rewrites the least.
		var err error
		if segments, err = m.Pass(ctx, segments, (len(segments)-2)%(fanIn-1)+2); err != nil {
			return nil, err
		}
	}
}
