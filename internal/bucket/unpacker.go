package bucket

import (
	"cmp"
	"context"
	"errors"

	"github.com/troupe-mr/troupe/internal/collect"
	"github.com/troupe-mr/troupe/internal/merge"
	"github.com/troupe-mr/troupe/internal/run"
	"github.com/troupe-mr/troupe/internal/sortbuf"
)

// MostUnpackerBytes is all the memory that an Unpacker can use: a larger bucket is sorted as quickly in spills.
const MostUnpackerBytes = 72 << 20

// An Unpacker yields the records of merged packs in order. It is a run.Iterator, and must be closed.
type Unpacker struct {
	ctx    context.Context //nolint:containedctx // run.Iterator takes none.
	packs  run.Iterator
	merger *merge.Merger
	block  []byte
	bucket *sortbuf.Bucket
	err    error

	// The pack that packs is at, if more is set.
	key, pack []byte
	more      bool

	// whole starts with what the current bucket's keys share.
	whole       []byte
	sharedBytes int
	// The current bucket comes from one of these.
	sorted  sortbuf.Cursor
	oneKey  []byte
	spilled *merge.Stream
}

// NewUnpacker shares the merger's BufferBytes: a third is for a bucket, and the rest for one that is larger.
func NewUnpacker(ctx context.Context, packs run.Iterator, merger *merge.Merger) *Unpacker {
	u := &Unpacker{ctx: ctx, packs: packs, merger: merger, block: merger.Memory.Alloc(merger.BufferBytes / 3)}
	merger.BufferBytes -= len(u.block)
	u.bucket = sortbuf.NewBucket(u.block)
	u.advance()
	return u
}

func (u *Unpacker) advance() { u.key, u.pack, u.more = u.packs.Next() }

// Next returns the next record.
func (u *Unpacker) Next() (key, value []byte, ok bool) {
	if key, value, ok = u.sorted.Next(); !ok {
		key, value, ok = u.next()
	} else if u.sorted.Repeats() {
		return u.whole, value, true
	}
	u.whole = append(u.whole[:u.sharedBytes], key...)
	return u.whole, value, ok
}

func (u *Unpacker) next() (rest, value []byte, ok bool) {
	for {
		if rest, value, ok = u.sorted.Next(); ok {
			return rest, value, true
		}
		switch {
		case len(u.oneKey) > 0:
			keyAt, valueAt, end := run.Bounds(u.oneKey)
			rest, value, u.oneKey = u.oneKey[keyAt:valueAt], u.oneKey[valueAt:end], u.oneKey[end:]
			return rest, value, true
		case u.oneKey != nil:
			u.oneKey = nil
			u.advance()
		case u.spilled != nil:
			if rest, value, ok = u.spilled.Next(); ok {
				return rest, value, true
			}
			u.err, u.spilled = cmp.Or(u.err, u.spilled.Err(), u.spilled.Close()), nil
		case !u.more || u.Err() != nil:
			return nil, nil, false
		default:
			if u.whole, u.sharedBytes = append(u.whole[:0], u.key[sharedAt:]...), len(u.key)-sharedAt; u.key[kindAt] == oneKey {
				u.oneKey = u.pack
			} else {
				u.err = u.sortBucket()
			}
		}
	}
}

func (u *Unpacker) sortBucket() error {
	first := [kindAt]byte(u.key)
	inBucket := func() bool { return u.more && [kindAt]byte(u.key) == first }
	u.bucket.Reset()
	for ; inBucket(); u.advance() {
		if !u.bucket.Add(u.pack) {
			return u.spillBucket(inBucket)
		}
	}
	if err := u.packs.Err(); err != nil { // or else part of a bucket would pass for all of it
		return err
	}
	u.sorted = u.bucket.Sort()
	return nil
}

// spillBucket sorts a bucket that has outgrown the buffer as a map would.
func (u *Unpacker) spillBucket(inBucket func() bool) (err error) {
	collector, err := collect.New(collect.Config{Partitions: 1, BufferBytes: u.merger.BufferBytes, Merger: u.merger})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, collector.Close()) }()
	add := func(records []byte) error {
		for key, value := range run.Records(records) {
			if err := collector.Add(0, key, value); err != nil {
				return err
			}
		}
		return u.ctx.Err()
	}
	for err = add(u.bucket.Added()); err == nil && inBucket(); u.advance() {
		err = add(u.pack)
	}
	if err = cmp.Or(err, u.packs.Err()); err == nil {
		u.spilled, err = collector.Sorted(u.ctx)
		u.merger.Spilled.Add(collector.Spilled)
	}
	return err
}

// Err says why the records ended early.
func (u *Unpacker) Err() error { return cmp.Or(u.packs.Err(), u.err) }

// Close gives back the memory.
func (u *Unpacker) Close() error {
	if u.merger.Memory.Free(u.block); u.spilled != nil {
		return u.spilled.Close()
	}
	return nil
}
