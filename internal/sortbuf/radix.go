package sortbuf

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/troupe-mr/troupe/internal/prefix"
	"github.com/troupe-mr/troupe/internal/run"
)

const (
	insertionLimit = 24
	maxDigitBits   = 11
	// Keys that still tie at this depth are compared whole, which bounds the recursion.
	maxDepthBytes = 128
)

// A sorter is a stable radix sort, most significant bits first, on the entries' prefixes.
// It reads the records only to load the next prefixes of keys that tie.
type sorter struct {
	records []byte
	counts  []uint32 // a stack, with a frame for each level of the recursion
}

// sort orders entries whose keys agree before depth. Spare is scratch space of the same length.
func (s *sorter) sort(entries, spare []entry, depth int) {
	if len(entries) <= insertionLimit {
		insertionSort(entries)
		s.sortTies(entries, spare, depth)
		return
	}
	var differing uint64
	for _, e := range entries {
		differing |= e.prefix ^ entries[0].prefix
	}
	if differing == 0 {
		s.descend(entries, spare, depth)
		return
	}

	// The digit starts at the first bit that tells any two entries apart.
	digitBits := min(bits.Len(uint(len(entries))), maxDigitBits)
	shift := uint(max(bits.Len64(differing)-digitBits, 0)) & 63
	mask := uint64(1)<<digitBits - 1
	frame := len(s.counts)
	s.counts = slices.Grow(s.counts, 1<<digitBits)[:frame+1<<digitBits]
	ends := s.counts[frame:]
	clear(ends)
	for _, e := range entries {
		ends[e.prefix>>shift&mask]++
	}
	startsFromCounts(ends)
	for _, e := range entries {
		end := &ends[e.prefix>>shift&mask]
		spare[*end] = e
		*end++
	}
	copy(entries, spare)

	start := uint32(0)
	for _, end := range ends {
		if end-start > 1 {
			s.sort(entries[start:end], spare[:end-start], depth)
		}
		start = end
	}
	s.counts = s.counts[:frame]
}

func startsFromCounts[N int | uint32](counts []N) {
	var total N
	for i, n := range counts {
		counts[i], total = total, total+n
	}
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}

// sortTies finishes entries that are in order of prefix.
func (s *sorter) sortTies(entries, spare []entry, depth int) {
	for start := 0; start < len(entries)-1; {
		end := start + 1
		for end < len(entries) && entries[end].prefix == entries[start].prefix {
			end++
		}
		if end-start > 1 {
			s.descend(entries[start:end], spare[:end-start], depth)
		}
		start = end
	}
}

// descend orders entries with equal prefixes by the bytes that follow.
func (s *sorter) descend(entries, spare []entry, depth int) {
	if prefix.Whole(entries[0].prefix) {
		return
	}
	depth += prefix.Bytes
	if depth > maxDepthBytes {
		slices.SortFunc(entries, func(a, b entry) int {
			if order := bytes.Compare(s.key(a)[depth:], s.key(b)[depth:]); order != 0 {
				return order
			}
			return int(a.offset) - int(b.offset)
		})
		return
	}
	// An entry follows every record in the block, so eight bytes can always be read.
	block := s.records[:cap(s.records)]
	for i := range entries {
		e := &entries[i]
		e.prefix = prefix.OfPadded(block[int(e.offset)+int(e.headerBytes)+depth:], int(e.keyBytes)-depth)
	}
	s.sort(entries, spare, depth)
}

func (s *sorter) key(e entry) []byte {
	record := s.records[e.offset:]
	key, value, _ := run.Bounds(record)
	return record[key:value]
}
