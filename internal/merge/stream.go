// Package merge merges sorted segments: as a stream, and in passes when there are too many.
package merge

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/troupe-mr/troupe/internal/arena"
	"github.com/troupe-mr/troupe/internal/prefix"
	"github.com/troupe-mr/troupe/internal/pulse"
	"github.com/troupe-mr/troupe/internal/run"
)

// A Segment is a sorted sequence of records, in a file or in memory.
type Segment struct {
	run.Extent
	// Path names the file, or where Data was copied from.
	Path string
	// Data holds the segment if it is in memory.
	Data []byte
	// Origin orders records with equal keys, unless they remember their own.
	Origin uint64
	// Temporary says that the file holds nothing else, and may go once it has been merged.
	Temporary bool
	// Blame, if set, adds to an error in reading the segment.
	Blame func(error) error
}

func (s Segment) blame(err error) error {
	if s.Blame == nil {
		return err
	}
	return s.Blame(err)
}

// A contender is a reader, with the code of its key against the key that last beat it.
type contender struct {
	code   uint64
	reader int
}

// A Stream yields the records of several segments by key, then origin. It is a run.Iterator.
type Stream struct {
	readers []*run.Reader
	// tree[0] is the winner; tree[i] lost the match between the winners of 2i and 2i+1.
	// Reader r is leaf len(readers)+r.
	tree    []contender
	started bool
	// kept is a copy of the last key of a block, while the next block is read.
	kept []byte
	err  error

	segments []Segment
	files    map[string]*os.File
	memory   *arena.Arena
	buffers  [][]byte
	pulse    *pulse.Pulse

	sizeBytes int64
	readBytes atomic.Int64
}

// Open starts a merge. The caller must close it.
func (m *Merger) Open(segments []Segment) (*Stream, error) {
	s := &Stream{segments: segments, files: map[string]*os.File{}, memory: m.Memory, pulse: m.Pulse, tree: make([]contender, max(len(segments), 1))}
	for _, segment := range segments {
		source, err := s.source(segment)
		if err != nil {
			return nil, errors.Join(segment.blame(err), s.Close())
		}
		buffer := s.memory.Alloc(segment.ReaderBytes())
		s.sizeBytes += segment.Size
		reader := run.NewReader(countingReader{source, &s.readBytes}, segment.Extent, buffer)
		reader.Origin = segment.Origin
		s.readers, s.buffers = append(s.readers, reader), append(s.buffers, buffer)
	}
	return s, nil
}

type countingReader struct {
	io.ReaderAt
	count *atomic.Int64
}

func (r countingReader) ReadAt(b []byte, offset int64) (int, error) {
	r.count.Add(int64(len(b)))
	return r.ReaderAt.ReadAt(b, offset)
}

// Progress returns the share of the segments that has been read. Any goroutine may call it.
func (s *Stream) Progress() float64 {
	return float64(s.readBytes.Load()) / float64(max(s.sizeBytes, 1))
}

func (s *Stream) source(segment Segment) (io.ReaderAt, error) {
	if segment.Data != nil {
		return bytes.NewReader(segment.Data), nil
	}
	if s.files[segment.Path] == nil {
		file, err := os.Open(segment.Path)
		if err != nil {
			return nil, err
		}
		s.files[segment.Path] = file
	}
	return s.files[segment.Path], nil
}

// Next returns the next record.
func (s *Stream) Next() (key, value []byte, ok bool) {
	switch {
	case !s.started:
		s.started, s.tree[0] = true, contender{code: exhausted}
		if len(s.readers) > 0 {
			s.tree[0] = s.play(1)
		}
	case s.tree[0].code != exhausted:
		s.replay(s.advance(s.tree[0].reader))
	}
	if s.tree[0].code == exhausted || s.err != nil {
		return nil, nil, false
	}
	r := s.readers[s.tree[0].reader]
	return r.Key, r.Value, true
}

// Origin returns the origin of the record that Next returned.
func (s *Stream) Origin() uint64 { return s.readers[s.tree[0].reader].Origin }

// Err says why the stream ended early.
func (s *Stream) Err() error { return s.err }

// advance moves a reader on from the key that has just won, or from before its first.
func (s *Stream) advance(reader int) contender {
	r := s.readers[reader]
	base := r.Key
	if r.EndsBlock() {
		s.kept = append(s.kept[:0], base...)
		base = s.kept
		s.pulse.Beat()
	}
	if r.Next() {
		return contender{codeOf(r.Key, prefix.Common(r.Key, base, 0)), reader}
	}
	if err := r.Err(); err != nil {
		s.err = s.segments[reader].blame(fmt.Errorf("read %s: %w", s.segments[reader].Path, err))
	}
	return contender{exhausted, reader}
}

// play fills the tree below a node, and returns the winner.
func (s *Stream) play(node int) contender {
	if node >= len(s.readers) {
		return s.advance(node - len(s.readers))
	}
	winner, loser := s.play(2*node), s.play(2*node+1)
	if loser.code == winner.code {
		winner, loser = s.breakTie(winner, loser)
	} else if loser.code < winner.code {
		winner, loser = loser, winner
	}
	s.tree[node] = loser
	return winner
}

// replay plays the matches on the way from a reader's leaf to the root. All the
// codes on that way are against the last winner, so they can be compared.
func (s *Stream) replay(winner contender) {
	tree := s.tree
	for node := uint(len(tree)+winner.reader) / 2; node > 0; node /= 2 {
		other := tree[node]
		if other.code == winner.code {
			winner, tree[node] = s.breakTie(winner, other)
			continue
		}
		// No branch: who wins is a coin toss that the processor would guess wrong.
		swap := 0
		if other.code < winner.code {
			swap = -1
		}
		codes, readers := (other.code^winner.code)&uint64(swap), (other.reader^winner.reader)&swap
		tree[node] = contender{other.code ^ codes, other.reader ^ readers}
		winner = contender{winner.code ^ codes, winner.reader ^ readers}
	}
	tree[0] = winner
}

// breakTie looks at the keys behind two equal codes, and codes the loser against the winner.
func (s *Stream) breakTie(a, b contender) (winner, loser contender) {
	if a.code == exhausted {
		return a, b
	}
	x, y := s.readers[a.reader], s.readers[b.reader]
	common, swap := len(x.Key), y.Origin < x.Origin
	if a.code != duplicate {
		switch common = prefix.Common(x.Key, y.Key, knownCommon(a.code)); {
		case common < min(len(x.Key), len(y.Key)):
			swap = y.Key[common] < x.Key[common]
		case len(x.Key) != len(y.Key):
			swap = len(y.Key) < len(x.Key)
		}
	}
	if swap {
		return b, contender{codeOf(x.Key, common), a.reader}
	}
	return a, contender{codeOf(y.Key, common), b.reader}
}

// Close gives back the buffers and the segments' memory, and deletes temporary files.
func (s *Stream) Close() error {
	var errs []error
	for _, buffer := range s.buffers {
		s.memory.Free(buffer)
	}
	for _, file := range s.files {
		errs = append(errs, file.Close())
	}
	return errors.Join(append(errs, Discard(s.segments, s.memory))...)
}

// Discard gives back the memory of segments, and deletes their temporary files.
func Discard(segments []Segment, memory *arena.Arena) error {
	var errs []error
	for _, segment := range segments {
		memory.Free(segment.Data)
		if segment.Temporary {
			errs = append(errs, os.Remove(segment.Path))
		}
	}
	return errors.Join(errs...)
}
