package sortbuf

import (
	"math/bits"

	"github.com/troupe-mr/troupe/internal/prefix"
)

const (
	mostRanked   = 16
	maxDigitBits = 11
	// Between these many entries, several digits are sorted at once, the least first. That leaves few
	// groups to look at one by one, each of which costs the processor some wrong guesses.
	leastForDigits, mostForDigits = 128, 1 << 16
	// Deeper than this, ties skip all that they share, so that the recursion does not grow with the keys.
	mostSteppedBytes = 56
	maxDigits        = 4
)

// A sorter is a stable radix sort on the entries' prefixes. It reads the records only to load further prefixes of keys that tie.
type sorter struct {
	records []byte
	counts  [1 << maxDigitBits]uint32
}

// sort orders entries whose keys agree before depth. Spare is scratch space of the same length.
func (s *sorter) sort(entries, spare []entry, depth int) {
	if len(entries) <= mostRanked {
		sortByRank(entries)
		s.sortTies(entries, spare, depth, 0)
		return
	}
	differing, shortest := survey(entries)
	if differing == 0 {
		if !prefix.Whole(entries[0].prefix) {
			s.descend(entries, spare, s.sharedBytes(entries, depth+prefix.Bytes))
		}
		return
	}
	if shared := min(bits.LeadingZeros64(differing)/8, shortest); shared >= 2 && len(entries) >= leastForDigits && !prefix.Whole(entries[0].prefix) {
		s.descend(entries, spare, depth+shared) // for prefixes that tell more
		return
	}

	var digits [maxDigits]digit
	n, width := 0, min(bits.Len(uint(len(entries))), maxDigitBits)
	for taken := 0; differing != 0 && n < maxDigits && taken < 5*bits.Len(uint(len(entries)))/2; n++ {
		digits[n], differing = takeDigit(differing, width)
		if taken += bits.Len64(digits[n].highMask); len(entries) < leastForDigits || len(entries) > mostForDigits {
			taken = 64
		}
	}
	from, to := entries, spare
	for n--; n >= 0; n-- {
		s.distribute(from, to, digits[n])
		from, to = to, from
	}
	if &from[0] != &entries[0] {
		copy(entries, from)
	}
	s.sortTies(entries, spare, depth, uint(bits.Len64(differing)))
}

// survey returns the bits in which any two prefixes differ, and the least of their lengths.
func survey(entries []entry) (differing uint64, shortest int) {
	first, least := entries[0].prefix, uint64(prefix.Bytes)
	for i := range entries {
		differing, least = differing|(entries[i].prefix^first), min(least, entries[i].prefix&0xff)
	}
	return differing, int(least)
}

// A digit is two runs of a prefix's bits. Text differs only in the low bits of each byte, so one run would be half wasted.
type digit struct {
	highShift, lowShift uint
	highMask, lowMask   uint64
}

func (d digit) of(prefix uint64) uint64 {
	return (prefix>>(d.highShift&63)&d.highMask | prefix>>(d.lowShift&63)&d.lowMask) % (1 << maxDigitBits)
}

// takeDigit makes a digit of the highest differing bits, and returns the others.
func takeDigit(differing uint64, width int) (digit, uint64) {
	take := func(most int) (shift, width int) {
		top := bits.Len64(differing)
		shift = max(top-most, max(top-1, 0)&^7)
		differing &= 1<<shift - 1
		return shift, top - shift
	}
	highShift, highWidth := take(width)
	lowShift, lowWidth := take(width - highWidth)
	return digit{uint(max(highShift-lowWidth, 0)), uint(lowShift), (1<<highWidth - 1) << lowWidth, 1<<lowWidth - 1}, differing
}

func (s *sorter) distribute(from, to []entry, d digit) {
	counts := &s.counts
	clear(counts[:(d.highMask|d.lowMask)+1])
	for i := range from {
		counts[d.of(from[i].prefix)]++
	}
	startsFromCounts(counts[:(d.highMask|d.lowMask)+1])
	for _, e := range from {
		next := &counts[d.of(e.prefix)]
		to[*next] = e
		*next++
	}
}

func startsFromCounts[N int | uint32](counts []N) {
	var total N
	for i, n := range counts {
		counts[i], total = total, total+n
	}
}

// sortByRank counts the entries that are less than each. It compares more than an insertion sort, but guesses no result wrong.
func sortByRank(entries []entry) {
	var unsorted [mostRanked]entry
	var keys [mostRanked]uint64
	var last, descents uint64
	for i, e := range entries {
		// The length takes four bits of its byte, which leaves four to tell equal prefixes apart.
		key := e.prefix&^0xff | e.prefix&0xf<<4 | uint64(i)
		_, descent := bits.Sub64(key, last, 0)
		unsorted[i%mostRanked], keys[i%mostRanked], descents, last = e, key, descents+descent, key
	}
	if descents == 0 {
		return
	}
	for i, key := range keys[:len(entries)] {
		rank := uint64(0)
		for _, other := range keys[:len(entries)] {
			_, less := bits.Sub64(other, key, 0)
			rank += less
		}
		entries[rank] = unsorted[i]
	}
}

// sortTies finishes entries that are in order of prefix, but for its lowest unsorted bits.
func (s *sorter) sortTies(entries, spare []entry, depth int, unsorted uint) {
	for start := 0; start < len(entries)-1; {
		first, end := entries[start].prefix, start+1
		for end < len(entries) && (entries[end].prefix^first)>>(unsorted&63) == 0 {
			end++
		}
		switch {
		case end-start == 1:
		case unsorted > 0:
			s.sort(entries[start:end], spare[:end-start], depth)
		case prefix.Whole(first):
		case depth < mostSteppedBytes:
			s.descend(entries[start:end], spare[:end-start], depth+prefix.Bytes)
		default:
			s.descend(entries[start:end], spare[:end-start], s.sharedBytes(entries[start:end], depth+prefix.Bytes))
		}
		start = end
	}
}

// descend orders entries by their keys from a depth on, which all of them reach.
func (s *sorter) descend(entries, spare []entry, depth int) {
	// An entry follows every record in the block, so eight bytes can always be read.
	block := s.records[:cap(s.records)]
	for i := range entries {
		e := &entries[i]
		keyBytes := int(e.keyBytes)
		if keyBytes == longKey {
			keyBytes = len(s.key(e))
		}
		e.prefix = prefix.OfPadded(block[int(e.offset)+int(e.headerBytes)+depth:], keyBytes-depth)
	}
	s.sort(entries, spare, depth)
}

// sharedBytes returns the length of what all keys start with, which is at least from.
func (s *sorter) sharedBytes(entries []entry, from int) int {
	shared := s.key(&entries[0])
	for i := 1; i < len(entries) && len(shared) > from; i++ {
		shared = shared[:prefix.Common(shared, s.key(&entries[i]), from)]
	}
	return len(shared)
}

func (s *sorter) key(e *entry) []byte {
	key := s.records[e.offset+uint32(e.headerBytes):]
	if e.keyBytes == longKey {
		return key[:longKeyBytes(s.records[e.offset:])]
	}
	return key[:e.keyBytes]
}

// longKeyBytes reads the varint that starts a record, in a way that leaves its caller small enough to be inlined.
func longKeyBytes(record []byte) (n int) {
	for i := 0; ; i++ {
		if n |= int(record[i]&0x7f) << (7 * i); record[i] < 0x80 {
			return n
		}
	}
}
