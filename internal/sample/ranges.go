package sample

import (
	"bytes"
	"math/bits"
	"sort"

	"github.com/troupe-mr/troupe/internal/prefix"
	"github.com/troupe-mr/troupe/messages"
)

// Ranges finds the range of a key.
type Ranges struct {
	keys [][]byte
	// shared is what all boundaries start with, and prefixes holds what follows it, and is filled up to a power of two.
	shared   []byte
	prefixes []uint64
}

// NewRanges prepares boundaries for searching.
func NewRanges(boundaries *messages.Boundaries) *Ranges {
	r := &Ranges{keys: boundaries.GetKeys()}
	if n := len(r.keys); n > 1 {
		r.shared = r.keys[0][:prefix.Common(r.keys[0], r.keys[n-1], 0)]
	}
	for _, key := range r.keys {
		r.prefixes = append(r.prefixes, prefix.Of(key[len(r.shared):]))
	}
	for len(r.prefixes) < 1<<bits.Len(uint(len(r.keys))) {
		r.prefixes = append(r.prefixes, outside)
	}
	return r
}

// Partition returns the number of boundaries that are at most key.
func (r *Ranges) Partition(key []byte) int {
	return r.End(r.narrow(r.Begin(key)), key)
}

// A Search is Partition in three steps, of which the longest can be taken for many keys at once.
type Search struct {
	prefix uint64
	low    uint
}

// outside is no key's prefix. It stands for one that does not start as the boundaries do.
const outside = ^uint64(0)

// Begin starts the search for a key.
func (r *Ranges) Begin(key []byte) Search {
	if n := len(r.shared); n > 0 && (len(key) < n || string(key[:n]) != string(r.shared)) {
		return Search{prefix: outside}
	}
	return Search{prefix: prefix.Of(key[len(r.shared):])}
}

// Narrow takes four searches at a time, so that the processor has others to work on while one waits.
// No branch depends on a key: each would be a coin toss for it.
func (r *Ranges) Narrow(searches []Search) {
	for prefixes := r.prefixes; len(searches) >= 4; searches = searches[4:] {
		var a, b, c, d uint
		for half := uint(len(prefixes)) / 2; half > 0; half /= 2 {
			a, b = step(prefixes, a, half, searches[0].prefix), step(prefixes, b, half, searches[1].prefix)
			c, d = step(prefixes, c, half, searches[2].prefix), step(prefixes, d, half, searches[3].prefix)
		}
		searches[0].low, searches[1].low, searches[2].low, searches[3].low = a, b, c, d
	}
	for i := range searches {
		searches[i] = r.narrow(searches[i])
	}
}

func (r *Ranges) narrow(s Search) Search {
	for half := uint(len(r.prefixes)) / 2; half > 0; half /= 2 {
		s.low = step(r.prefixes, s.low, half, s.prefix)
	}
	return s
}

func step(prefixes []uint64, low, half uint, prefix uint64) uint {
	_, less := bits.Sub64(prefixes[low+half-1], prefix, 0)
	return low + half&-uint(less)
}

// End returns the result of a search that has been narrowed.
func (r *Ranges) End(s Search, key []byte) int {
	if r.prefixes[s.low] != s.prefix {
		return int(s.low)
	}
	return r.breakTie(s, key)
}

func (r *Ranges) breakTie(s Search, key []byte) int {
	from, to := int(s.low), len(r.keys)
	if s.prefix == outside {
		from = 0
	} else if r.prefixes[from+1] != s.prefix {
		to = from + 1
	}
	return from + sort.Search(to-from, func(i int) bool { return bytes.Compare(r.keys[from+i], key) > 0 })
}
