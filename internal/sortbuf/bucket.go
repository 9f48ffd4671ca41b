package sortbuf

import (
	"bytes"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/troupe-mr/troupe/internal/arena"
	"github.com/troupe-mr/troupe/internal/run"
)

const (
	// Records are numbered in 16 bits, from 1.
	mostGrouped = 1<<16 - 1
	// After a bucket in which few keys repeat, this many are sorted without a look for them.
	ungroupedBuckets = 15
	// A record has a member beside its two entries. The second's room also serves the table, and then the order.
	bucketIndexBytes = indexBytes + 8
)

// A Bucket sorts records that are few enough to stay in the cache. Where keys repeat, it
// first groups the records by their keys' hashes, and sorts only the first of each group.
type Bucket struct {
	records []byte
	// members is the whole block. Record number n, from 1, has the nth from its back.
	members []member
	count   int
	sorter  sorter
	// ungrouped counts down the buckets that are not looked at for repeats.
	ungrouped int
}

// A member is what an entry needs to know of a record, and the number of the first with its key.
type member struct {
	offset                uint32
	first                 uint16
	headerBytes, keyBytes uint8
}

// entry has a record's number in place of a partition.
func (m member) entry() entry { return entry{0, m.offset, m.first, m.headerBytes, m.keyBytes} }

// NewBucket returns an empty bucket in block.
func NewBucket(block []byte) *Bucket {
	return &Bucket{records: block[:0], members: arena.View[member](block)}
}

// Reset empties the bucket.
func (b *Bucket) Reset() { b.records, b.count = b.records[:0], 0 }

// Add copies in records that run.AppendRecord has made: all, or if there is no room, none.
func (b *Bucket) Add(records []byte) bool {
	offset := len(b.records)
	room := (cap(b.records)-offset-len(records))/bucketIndexBytes - 1 - b.count // in records
	members, last := b.members, len(b.members)-b.count
	for at := 0; at < len(records); room-- {
		if room <= 0 {
			return false
		}
		key, value, end, short := run.ShortBounds(records[at:])
		if !short {
			key, value, end = run.Bounds(records[at:])
		}
		last--
		members[last] = member{uint32(offset + at), 0, uint8(key), uint8(min(value-key, longKey))}
		at += end
	}
	b.records, b.count = append(b.records, records...), len(members)-last
	return true
}

// Added returns the records in the order in which they were added.
func (b *Bucket) Added() []byte { return b.records }

// Sort returns the records by key. Equal keys stay in the order they were added.
func (b *Bucket) Sort() Cursor {
	free := b.records[:cap(b.records)][(len(b.records)+7)&^7:]
	entries, spare := arena.View[entry](free)[:0], free[b.count*entryBytes:][:b.count*entryBytes]
	added := b.members[len(b.members)-b.count:] // last first
	b.sorter.records = b.records
	b.ungrouped--
	grouped := b.ungrouped < 0 && b.count <= mostGrouped
	if grouped {
		if entries = b.group(added, entries, arena.View[uint32](spare)); 5*len(entries) > 3*b.count {
			b.ungrouped = ungroupedBuckets
		}
	} else {
		for i := range added {
			entries = append(entries, added[len(added)-1-i].entry())
		}
	}
	if n := len(entries); n > 1 {
		b.sorter.descend(entries, arena.View[entry](spare)[:n], b.sorter.sharedBytes(entries, 0))
	}
	if grouped {
		entries = ungroup(added, entries, arena.View[uint16](spare))
	}
	return Cursor{records: b.records, entries: entries}
}

// group appends an entry for each key's first record. A slot of the table has 16 bits of a key's hash, and that record's number.
func (b *Bucket) group(added []member, entries []entry, table []uint32) []entry {
	table = table[:1<<bits.Len(uint(len(table)))/2]
	clear(table)
	mask := uint64(len(table) - 1)
	for number := 1; number <= len(added); number++ {
		m := &added[len(added)-number]
		m.first = uint16(number)
		e := m.entry()
		key := b.sorter.key(&e)
		hash := xxh3.Hash(key)
		tag := uint32(hash>>8) &^ 0xffff
		for at := hash & mask; ; at = (at + 1) & mask {
			if table[at] == 0 {
				table[at], entries = tag|uint32(number), append(entries, e)
				break
			} else if first := table[at] ^ tag; first <= 0xffff {
				if other := added[len(added)-int(first)].entry(); bytes.Equal(key, b.sorter.key(&other)) {
					m.first = uint16(first)
					break
				}
			}
		}
	}
	return entries
}

// ungroup puts every record where the first of its key has been sorted to. Places is by that one's number.
func ungroup(added []member, firsts []entry, places []uint16) []entry {
	places = places[:min(len(added)+1, len(places))]
	clear(places)
	for _, m := range added {
		places[m.first]++
	}
	end := uint16(0)
	for _, e := range firsts {
		end += places[e.partition]
		places[e.partition] = end
	}
	entries := firsts[:len(added)]
	for i, m := range added {
		e := entry{offset: m.offset}
		if len(added)-i == int(m.first) {
			e.headerBytes = m.headerBytes
		}
		places[m.first]--
		entries[places[m.first]] = e
	}
	return entries
}
