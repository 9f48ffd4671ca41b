// Package sortbuf collects records in one block of memory and sorts an index of them.
package sortbuf

import (
	"github.com/troupe-mr/troupe/internal/arena"
	"github.com/troupe-mr/troupe/internal/prefix"
	"github.com/troupe-mr/troupe/internal/run"
)

// MaxBytes is the largest block that a Buffer can address.
const MaxBytes = 1<<32 - 1

type entry struct {
	prefix    uint64 // of the key, from the depth that the sort has reached
	offset    uint32
	partition uint16
	// With these the sort finds a key without first waiting for its record's header.
	headerBytes uint8 // zero once a Bucket has sorted it, if its key repeats the last
	keyBytes    uint8 // longKey for any longer
}

const (
	longKey    = 255
	entryBytes = 16
	// Each record also needs room for a second entry, to be scattered into.
	indexBytes = 2 * entryBytes
)

// A Buffer fills its block with records from the front and entries from the back.
type Buffer struct {
	records []byte
	slots   []entry // the whole block, seen as entries
	count   int
	// ends[p] counts the records of partition p; after Sort, those of partitions up to p.
	ends   []int
	sorted []entry
	sorter sorter
}

// New returns an empty buffer in block, for at most 65,536 partitions.
func New(block []byte, partitions int) *Buffer {
	return &Buffer{records: block[:0], slots: arena.View[entry](block), ends: make([]int, partitions)}
}

// Add copies a record in, or reports false if there is no room.
func (b *Buffer) Add(partition int, key, value []byte) bool {
	offset := len(b.records)
	if offset+run.MaxHeaderBytes+len(key)+len(value)+(b.count+1)*indexBytes > len(b.slots)*entryBytes {
		return false
	}
	b.count++
	b.ends[partition]++
	b.records = run.AppendRecord(b.records, key, value)
	headerBytes := len(b.records) - offset - len(key) - len(value)
	b.slots[len(b.slots)-b.count] = entry{prefix.Of(key), uint32(offset), uint16(partition), uint8(headerBytes), uint8(min(len(key), longKey))}
	return true
}

// Len returns the number of records.
func (b *Buffer) Len() int { return b.count }

// Reset empties the buffer.
func (b *Buffer) Reset() {
	b.records, b.count = b.records[:0], 0
	clear(b.ends)
}

// Sort orders the index by partition, then key. Equal keys stay in the order they were added.
func (b *Buffer) Sort() {
	added := b.slots[len(b.slots)-b.count:] // last first
	b.sorted = b.slots[len(b.slots)-2*b.count : len(b.slots)-b.count]
	startsFromCounts(b.ends)
	for sorted, ends, i := b.sorted, b.ends, len(added)-1; i >= 0; i-- {
		sorted[ends[added[i].partition]] = added[i]
		ends[added[i].partition]++
	}
	b.sorter.records = b.records
	for p := range b.ends {
		entries := b.partition(p)
		b.sorter.sort(entries, added[:len(entries)], 0)
	}
}

func (b *Buffer) partition(p int) []entry {
	if p == 0 {
		return b.sorted[:b.ends[0]]
	}
	return b.sorted[b.ends[p-1]:b.ends[p]]
}

// Partition returns a cursor over one partition of a sorted buffer.
func (b *Buffer) Partition(p int) *Cursor {
	return &Cursor{records: b.records, entries: b.partition(p)}
}

// gatherBatch is how many records are touched ahead of use, so that their cache misses overlap.
const gatherBatch = 32

// A Cursor yields sorted records. It is a run.Iterator.
type Cursor struct {
	records []byte
	entries []entry
	at      int
	touched byte
}

func (c *Cursor) touch() {
	sum, records, last := byte(0), c.records, len(c.records)-1
	for _, e := range c.entries[c.at:min(c.at+gatherBatch, len(c.entries))] {
		sum += records[e.offset] + records[min(int(e.offset)+64, last)] + records[min(int(e.offset)+112, last)]
	}
	c.touched = sum
}

// Next returns the next record.
func (c *Cursor) Next() (key, value []byte, ok bool) {
	if c.at == len(c.entries) {
		return nil, nil, false
	}
	if c.at%gatherBatch == 0 {
		c.touch()
	}
	record := c.records[c.entries[c.at].offset:]
	c.at++
	keyAt, valueAt, end, short := run.ShortBounds(record)
	if !short {
		keyAt, valueAt, end = run.Bounds(record)
	}
	return record[keyAt:valueAt], record[valueAt:end], true
}

// Repeats reports whether the record that Next has returned is known to have the key of the one before.
func (c *Cursor) Repeats() bool { return c.entries[c.at-1].headerBytes == 0 }

// Err returns nil: memory cannot fail.
func (*Cursor) Err() error { return nil }
