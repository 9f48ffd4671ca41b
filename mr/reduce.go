package mr

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"

	"github.com/troupe-mr/troupe/internal/codec"
	"github.com/troupe-mr/troupe/internal/collect"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/run"
	"github.com/troupe-mr/troupe/internal/task"
)

// Reduce shuffles the records, and calls f once for each key with all of its values.
// They are streamed, so one key may have more than fit in memory.
func Reduce[K, V, K2, V2 any](d Data[K, V], f func(key K, values *Values[V], out *Out[K2, V2]) error) Data[K2, V2] {
	return reduce(d, "reduce", f)
}

func reduce[K, V, K2, V2 any](d Data[K, V], name string, f func(K, *Values[V], *Out[K2, V2]) error) Data[K2, V2] {
	options := d.options()
	if options.sortValues && options.combine != nil {
		d.plan.Fail(errors.New("a combiner would see only some of the values that SortValues puts in order; use one of them"))
	}
	w := newWire[K, V](d.plan, framing{sorted: options.sortValues, suffixed: options.sortValues})
	shuffle, result := newShuffle(d.plan, name, options.keyOptions, func(a *task.Attempt, emit func(K2, V2)) error {
		w, out := w.clone(), newOut(a, emit)
		return a.ReadGroups(w.showKey, func(groups *task.Groups) error {
			values := w.values(groups, a.Abort)
			return w.readKeys(a, groups, func(key K) error { return f(key, values, out) })
		})
	})
	w.send(d, shuffle, options)
	return result
}

// Values are the values of one key. They can be walked once, and need not be walked to the end.
type Values[V any] struct {
	groups  *task.Groups
	codec   *codec.Codec[V]
	framing framing
	abort   func(error)
	// walked is the number of the last group that All took to its end.
	walked int64
}

func (w wire[K, V]) values(groups *task.Groups, abort func(error)) *Values[V] {
	return &Values[V]{groups: groups, codec: w.value, framing: w.framing, abort: abort}
}

var errWalkedTwice = failure.Permanent(errors.New("the values of a key are walked a second time, but they are streamed; keep them in a slice, or in Join make their loop the outer one"))

// All yields the values that are left. Once it has yielded them all, to call it again is an error.
func (v *Values[V]) All() iter.Seq[V] {
	return func(yield func(V) bool) {
		if v.walked == v.groups.Count {
			v.abort(errWalkedTwice)
		}
		for {
			value, ok := v.Next()
			if !ok {
				v.walked = v.groups.Count
			}
			if !ok || !yield(value) {
				return
			}
		}
	}
}

// Next returns the next value, if there is one.
func (v *Values[V]) Next() (value V, ok bool) {
	if !v.groups.NextValue() {
		return value, false
	}
	value, _, err := v.codec.Decode(v.encoded())
	if err != nil {
		v.abort(err)
	}
	return value, true
}

func (v *Values[V]) encoded() []byte {
	switch {
	case v.framing.sorted:
		return v.groups.Suffix[len(v.framing.side):]
	case v.framing.suffixed:
		return v.groups.Value
	default:
		return v.groups.Value[len(v.framing.side):]
	}
}

func (v *Values[V]) side() byte {
	if v.framing.suffixed {
		return v.groups.Suffix[0]
	}
	return v.groups.Value[0]
}

// owned returns the current value, with nothing in it borrowed.
func (v *Values[V]) owned() V {
	value, _, err := v.codec.DecodeOwned(v.encoded())
	if err != nil {
		v.abort(err)
	}
	return value
}

// readKeys is the loop of a reduce task.
func (w wire[K, V]) readKeys(a *task.Attempt, groups *task.Groups, each func(K) error) error {
	return a.Reading(func() string { return w.place(groups) }, func() error { return w.eachKey(a, groups, each) })
}

func (w wire[K, V]) eachKey(a *task.Attempt, groups *task.Groups, each func(K) error) error {
	for !a.Stopped() && groups.NextKey() {
		key, n, err := w.key.Decode(groups.Key)
		if err != nil {
			return err
		}
		if w.suffixed {
			groups.Narrow(n)
		}
		if err := each(key); err != nil {
			return err
		}
		if groups.KeyChanged() {
			return failure.Permanent(errors.New("the function has changed its key, which is borrowed; change a copy from bytes.Clone"))
		}
	}
	return nil
}

func (w wire[K, V]) place(groups *task.Groups) string { return "key " + w.showKey(groups) }

func (w wire[K, V]) showKey(groups *task.Groups) string {
	key, _, _ := w.key.Clone().Decode(groups.Key)
	return showKey(key)
}

func showKey[K any](key K) string {
	printer, err := codec.NewPrinter[K](" ")
	if err != nil {
		return "of a type without a text form"
	}
	return failure.Quote(printer.Append(nil, key))
}

// combiner adapts f to sorted bytes. It runs in the spilling goroutine, so it has counters of its own.
func (w wire[K, V]) combiner(a *task.Attempt, counted counters.Set, f func(K, *Values[V], *Out[K, V]) error) collect.Combiner {
	read, emitted := counted.Cell(counters.CombineInputRecords), counted.Cell(counters.CombineOutputRecords)
	return func(in run.Iterator, emit func(key, value []byte)) error {
		groups := a.NewGroups(in)
		var aborted error
		abort := func(err error) {
			aborted = err
			unwind(err)
		}
		values := w.values(groups, abort)
		out := &Out[K, V]{attempt: a, counters: counted, abort: abort, combining: true, emit: func(k K, v V) {
			if !bytes.Equal(w.key.Encode(k), groups.Key) {
				abort(fmt.Errorf("the combiner emitted the key %s; it may emit only the key that it is given", showKey(k)))
			}
			*emitted++
			emit(groups.Key, w.value.Encode(v))
		}}
		err := failure.Catch(func() error { return w.eachKey(a, groups, func(key K) error { return f(key, values, out) }) })
		*read += groups.Records
		if err = cmp.Or(aborted, err); err != nil {
			err = failure.At(w.place(groups)+" in the combiner", err)
		}
		return cmp.Or(groups.Err(), err)
	}
}
