package task

import (
	"bytes"

	"github.com/troupe-mr/troupe/internal/pulse"
	"github.com/troupe-mr/troupe/internal/run"
)

// Groups walks sorted records a key at a time. It holds one record, so a group may be of any size.
type Groups struct {
	// Key is the current group's, and stays as it is until the next.
	Key []byte
	// Suffix and Value are the current record's. Suffix is the rest of its key, after Narrow.
	Suffix, Value []byte
	// Count and Records count what has been passed so far.
	Count, Records int64

	source   run.Iterator
	key      []byte // of the record that the source is at
	unread   bool   // that record has not been handed out
	ended    bool   // the source has no more
	inGroup  bool
	narrowed bool
	scribble bool
	pulse    *pulse.Pulse
	original []byte

	// passed counts the records before the current group.
	passed int64
	// large, if set, is called at the end of each group of at least HotRecords.
	large func(records int64)
}

// HotRecords is the least that a key must have to be named as a hot one.
const HotRecords = 10_000

// NewGroups groups records by their whole keys.
func (a *Attempt) NewGroups(source run.Iterator) *Groups {
	if a.Job.Settings.Scribble {
		return &Groups{source: &scribbler{Iterator: source}, scribble: true, pulse: &a.Pulse}
	}
	return &Groups{source: source, pulse: &a.Pulse}
}

// NextKey skips what is left of the current group, and reports whether there is another.
func (g *Groups) NextKey() bool {
	for g.inGroup {
		g.NextValue()
	}
	records := g.handedOut() - g.passed
	if g.passed += records; records >= HotRecords && g.large != nil {
		g.large(records)
	}
	if g.scribble {
		Scribble(g.Key)
		g.Key = nil
	}
	if !g.unread && !g.pull() {
		return false
	}
	g.Key, g.inGroup, g.narrowed = append(g.Key[:0], g.key...), true, false
	if g.Count++; g.scribble {
		g.original = bytes.Clone(g.Key)
	}
	return true
}

func (g *Groups) handedOut() int64 {
	if g.unread {
		return g.Records - 1
	}
	return g.Records
}

// KeyChanged reports whether Key has been written to. It looks only when scribbling.
func (g *Groups) KeyChanged() bool { return g.scribble && !bytes.HasPrefix(g.original, g.Key) }

// Narrow makes the group all records whose keys start with the first n bytes of Key.
func (g *Groups) Narrow(n int) { g.Key, g.narrowed = g.Key[:n], true }

// NextValue moves to the group's next record, and reports whether there is one.
func (g *Groups) NextValue() bool {
	if !g.inGroup {
		return false
	}
	if !g.unread {
		n := len(g.Key)
		g.inGroup = g.pull() && (len(g.key) == n || g.narrowed && len(g.key) > n) && bytes.Equal(g.key[:n], g.Key)
		if !g.inGroup {
			return false
		}
	}
	g.Suffix, g.unread = g.key[len(g.Key):], false
	return true
}

// Unread has NextValue return the current record again.
func (g *Groups) Unread() { g.unread = true }

func (g *Groups) pull() bool {
	if g.ended {
		return false
	}
	g.key, g.Value, g.unread = g.source.Next()
	if g.ended = !g.unread; g.unread {
		g.Records++
		g.pulse.Beat()
	}
	return g.unread
}

// Err says whether the records ended early. A group that was cut short looks whole until then.
func (g *Groups) Err() error { return g.source.Err() }

// A scribbler lends copies of records, and overwrites each when the next is asked for.
type scribbler struct {
	run.Iterator
	lent []byte
}

func (s *scribbler) Next() (key, value []byte, ok bool) {
	Scribble(s.lent)
	key, value, ok = s.Iterator.Next()
	s.lent = append(bytes.Clone(key), value...)
	return s.lent[:len(key)], s.lent[len(key):], ok
}
