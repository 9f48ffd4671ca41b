// Package fold folds the values of equal keys in a hash table, so that far fewer records are sorted.
package fold

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/troupe-mr/troupe/internal/arena"
	"github.com/troupe-mr/troupe/internal/prefix"
)

const (
	// Records are probed in batches, so that their cache misses overlap.
	batchSize = 256
	minSlots  = 4 * batchSize
	// Longer keys pass the table by.
	maxKeyBytes = 1 << 10
	// A batch of long keys must always fit in the key store.
	minKeyStoreBytes = 2 * batchSize * maxKeyBytes
	// Beyond this a table misses every cache and folds little more.
	maxTableBytes = 256 << 20
	// A table this large grows no further if it has had hardly any hits.
	trialSlots = 1 << 20
	// After a fill with few hits, this many times as many records pass the table by.
	bypassFills = 8
)

// A key of up to 15 bytes lies in the slot, with its length plus one in the top byte of high.
// Of a longer one, low is the hash, and high is longKey, its length and its offset in a store.
// High is zero in an empty slot.
type slot[V any] struct {
	low, high uint64
	value     V
}

const longKey = 0xff << 56

// A Table passes on each key with its values folded, in the order in which they were added.
// It passes a key on more than once if it fills up.
type Table[V any] struct {
	batch   [batchSize]slot[V]
	pending int
	staged  []byte // the long keys of the batch

	slots []slot[V] // at most half full
	shift uint      // takes a hash to an index
	used  int
	keys  []byte // the long keys of the slots

	fold func(V, V) V
	emit func(key []byte, value V)

	memory   *arena.Arena
	block    []byte
	maxSlots int
	probed   int64 // since the table was last empty
	bypass   int64 // records still to pass by
	touched  uint64
	unpacked [16]byte

	// Added and Emitted count records; they are complete after Flush.
	Added, Emitted int64
}

// Supports reports whether a table can hold values of type V.
func Supports[V any]() bool { return arena.PointerFree[V]() && arena.SizeOf[V]() <= 256 }

// New returns a table that takes about budgetBytes at most, and sends what leaves it to emit.
func New[V any](memory *arena.Arena, budgetBytes int, fold func(V, V) V, emit func(key []byte, value V)) *Table[V] {
	// A quarter is for long keys; a growing table needs room for those that it has outgrown.
	t := &Table[V]{fold: fold, emit: emit, memory: memory}
	t.keys = memory.Alloc(max(min(budgetBytes/4, maxTableBytes), minKeyStoreBytes))[:0]
	t.maxSlots = min(budgetBytes*3/8, maxTableBytes) / arena.SizeOf[slot[V]]()
	t.allocate(minSlots)
	return t
}

// Adder returns the function that folds a value into its key's. The key is not kept.
// As a function value, a method would cost one call more.
//
//go:noinline
func (t *Table[V]) Adder() func(key []byte, value V) {
	return func(key []byte, value V) {
		s := &t.batch[uint(t.pending)%batchSize]
		if len(key) <= prefix.MaxPacked {
			low, high := pack(key)
			s.low, s.high = low, high|uint64(len(key)+1)<<56
		} else if !t.stage(s, key, value) {
			return
		}
		s.value = value
		if t.pending++; t.pending == batchSize {
			t.flushBatch()
		}
	}
}

// pack is here to be inlined: generic code is compiled in other packages, which see only the bodies that plain code here has inlined.
func pack(key []byte) (low, high uint64) { return prefix.Pack(key) }

func (t *Table[V]) stage(s *slot[V], key []byte, value V) bool {
	if len(key) > maxKeyBytes {
		t.Added++
		t.Emitted++
		t.emit(key, value)
		return false
	}
	s.low, s.high = xxh3.Hash(key), longKey|uint64(len(key))<<32|uint64(len(t.staged))
	t.staged = append(t.staged, key...)
	return true
}

// Flush passes on all that the table holds.
func (t *Table[V]) Flush() {
	t.flushBatch()
	t.emitAll(t.slots, t.keys)
}

func (t *Table[V]) flushBatch() {
	batch := t.batch[:t.pending]
	t.makeRoom()
	if t.bypass > 0 {
		t.bypass -= int64(len(batch))
		t.emitAll(batch, t.staged)
	} else {
		t.probe(batch)
	}
	t.Added += int64(len(batch))
	t.pending, t.staged = 0, t.staged[:0]
}

// makeRoom sees to it that every key of the batch may be new.
func (t *Table[V]) makeRoom() {
	crowded := t.used+batchSize > len(t.slots)/2
	hits := t.probed - int64(t.used)
	switch {
	case len(t.keys)+len(t.staged) > cap(t.keys), crowded && (2*len(t.slots) > t.maxSlots || len(t.slots) >= trialSlots && hits < t.probed/64):
		if hits < t.probed/8 {
			t.bypass = bypassFills * t.probed
		}
		t.emitAll(t.slots, t.keys)
		clear(t.block)
		t.used, t.probed, t.keys = 0, 0, t.keys[:0]
	case crowded:
		t.grow()
	}
}

func hash(low, high uint64) uint64 {
	if high >= longKey {
		return low
	}
	top, bottom := bits.Mul64(low^0x9e3779b97f4a7c15, high^0xd6e8feb86659fd93)
	return (top ^ bottom) * 0x9e3779b97f4a7c15
}

func (t *Table[V]) probe(batch []slot[V]) {
	var homes [batchSize]uint32
	slots, shift, touched := t.slots, t.shift&63, uint64(0)
	for i := range batch {
		homes[i%batchSize] = uint32(hash(batch[i].low, batch[i].high) >> shift)
	}
	for _, home := range homes[:len(batch)] {
		// A slot may straddle two cache lines, and its key may lie in the next.
		touched += slots[home].low + slots[int(home+1)&(len(slots)-1)].low
	}
	t.touched = touched

	for i := range batch {
		in := &batch[i]
		if s := &slots[homes[i%batchSize]]; s.low == in.low && s.high == in.high && in.high < longKey {
			s.value = t.fold(s.value, in.value)
		} else {
			t.search(in, int(homes[i%batchSize]))
		}
	}
	t.probed += int64(len(batch))
}

func (t *Table[V]) search(in *slot[V], at int) {
	for ; ; at = (at + 1) & (len(t.slots) - 1) {
		s := &t.slots[at]
		switch {
		case s.high == 0:
			*s = *in
			t.used++
			if in.high >= longKey {
				s.high = in.high&^0xffffffff | uint64(len(t.keys))
				t.keys = append(t.keys, stored(t.staged, in.high)...)
			}
			return
		case s.low == in.low && t.sameKey(s.high, in.high):
			s.value = t.fold(s.value, in.value)
			return
		}
	}
}

func (t *Table[V]) sameKey(held, added uint64) bool {
	if min(held, added) < longKey {
		return held == added
	}
	return bytes.Equal(stored(t.keys, held), stored(t.staged, added))
}

func stored(store []byte, high uint64) []byte { return store[uint32(high):][:uint16(high>>32)] }

func (t *Table[V]) allocate(slots int) {
	t.block = t.memory.Alloc(slots * arena.SizeOf[slot[V]]())
	clear(t.block)
	t.slots, t.shift = arena.View[slot[V]](t.block), uint(64-bits.TrailingZeros(uint(slots)))
}

func (t *Table[V]) grow() {
	old, oldBlock := t.slots, t.block
	if 4*len(old) <= t.maxSlots {
		t.allocate(4 * len(old))
	} else {
		t.allocate(2 * len(old))
	}
	for i := range old {
		if s := &old[i]; s.high != 0 {
			at := int(hash(s.low, s.high) >> t.shift)
			for t.slots[at].high != 0 {
				at = (at + 1) & (len(t.slots) - 1)
			}
			t.slots[at] = *s
		}
	}
	t.memory.Free(oldBlock)
}

func (t *Table[V]) emitAll(slots []slot[V], store []byte) {
	short := t.unpacked[:]
	for i := range slots {
		switch s := &slots[i]; {
		case s.high == 0:
			continue
		case s.high >= longKey:
			t.emit(stored(store, s.high), s.value)
		default:
			binary.LittleEndian.PutUint64(short, s.low)
			binary.LittleEndian.PutUint64(short[8:], s.high)
			t.emit(short[:s.high>>56-1], s.value)
		}
		t.Emitted++
	}
}
