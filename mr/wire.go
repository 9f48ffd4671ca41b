package mr

import (
	"bytes"
	"fmt"

	"github.com/troupe-mr/troupe/internal/arena"
	"github.com/troupe-mr/troupe/internal/codec"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/fold"
	"github.com/troupe-mr/troupe/internal/task"
	"github.com/troupe-mr/troupe/messages"
)

// A wire says how typed records become the bytes of a shuffle. The engine sorts by
// the key's bytes alone, so a sorted value follows the key as a suffix, and so does the
// side of a join that has any. Otherwise a side stands before its value: input order puts the held one first.
type wire[K, V any] struct {
	key   *codec.Codec[K]
	value *codec.Codec[V]
	framing
}

type framing struct {
	side             []byte
	sorted, suffixed bool
}

func newWire[K, V any](p *Plan, l framing) wire[K, V] {
	w, sorted := wire[K, V]{framing: l}, l.sorted
	keyMode, valueMode := codec.Key, codec.Value
	if w.suffixed {
		keyMode |= codec.Delimited
	}
	if sorted {
		valueMode = codec.Ordered
	}
	p.note(fmt.Sprint("shuffle ", typeNames[K, V](), " sorted values ", sorted))
	w.key, w.value = newCodec[K](p, "key", keyMode), newCodec[V](p, "value", valueMode)
	return w
}

// newCodec returns nil after failing the plan.
func newCodec[T any](p *Plan, role string, mode codec.Mode) *codec.Codec[T] {
	c, err := codec.New[T](mode)
	if err != nil {
		p.Fail(fmt.Errorf("unsupported %s type: %w", role, err))
	}
	return c
}

// clone returns a wire for one goroutine.
func (w wire[K, V]) clone() wire[K, V] {
	w.key, w.value = w.key.Clone(), w.value.Clone()
	return w
}

// send has the records of d written to a shuffle.
func (w wire[K, V]) send(d Data[K, V], shuffle int, options shuffleOptions[K, V]) {
	folds := options.fold != nil && fold.Supports[V]()
	d.plan.shuffles[shuffle].Combines = options.combine != nil && !folds
	d.drain(messages.Sink_KIND_SHUFFLE, shuffle, func(a *task.Attempt, sink *messages.Sink, from feed[K, V]) error {
		combined := counters.Set{}
		defer func() { a.Counters.AddAll(combined.List()) }()
		engine := task.ShuffleOptions{Fold: folds}
		if options.partition != nil {
			engine.Partition = w.clone().partitioner(options.partition)
		}
		if options.combine != nil {
			engine.Combine = w.clone().combiner(a, combined, options.combine)
		}
		return a.WriteShuffle(sink, engine, func(out *task.ShuffleWriter) error {
			if out.FoldBytes > 0 {
				return w.clone().foldInto(out, a.Memory, options.fold, from)
			}
			return from(w.clone().emitter(out))
		})
	})
}

func (w wire[K, V]) emitter(out *task.ShuffleWriter) func(K, V) {
	keys, values := w.key, w.value
	if !w.suffixed && w.side == nil {
		return func(k K, v V) {
			key := keys.Encode(k)
			out.Write(key, len(key), values.Encode(v))
		}
	} else if !w.suffixed {
		value := bytes.Clone(w.side)
		return func(k K, v V) {
			key := keys.Encode(k)
			value = values.Append(value[:1], v)
			out.Write(key, len(key), value)
		}
	}
	var key []byte
	return func(k K, v V) {
		key = keys.Append(key[:0], k)
		groupBytes := len(key)
		if key = append(key, w.side...); w.sorted {
			key = values.Append(key, v)
			out.Write(key, groupBytes, nil)
		} else {
			out.Write(key, groupBytes, values.Encode(v))
		}
	}
}

// foldInto encodes a value only when it leaves the table.
func (w wire[K, V]) foldInto(out *task.ShuffleWriter, memory *arena.Arena, f func(V, V) V, from feed[K, V]) error {
	keys, values := w.key, w.value
	table := fold.New(memory, out.FoldBytes, f, func(key []byte, v V) { out.Write(key, len(key), values.Encode(v)) })
	if err := from(codec.Encoding(keys, table.Adder())); err != nil {
		return err
	}
	table.Flush()
	out.Folded(table.Added, table.Emitted)
	return nil
}

func (w wire[K, V]) partitioner(f func(K, int) int) func([]byte, int) (int, error) {
	return func(key []byte, partitions int) (int, error) {
		k, _, err := w.key.Decode(key)
		if err != nil {
			return 0, err
		}
		partition := f(k, partitions)
		if partition < 0 || partition >= partitions {
			err = fmt.Errorf("PartitionBy returned %d for the key %s; want from 0 to %d", partition, showKey(k), partitions-1)
		}
		return partition, err
	}
}
