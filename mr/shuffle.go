package mr

import (
	"errors"
	"fmt"

	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/task"
	"github.com/troupe-mr/troupe/messages"
)

// keyOptions are those that both sides of a join share.
type keyOptions[K any] struct {
	reducers   int
	totalOrder bool
	partition  func(key K, partitions int) int
}

type shuffleOptions[K, V any] struct {
	keyOptions[K]
	sortValues bool
	combine    func(K, *Values[V], *Out[K, V]) error
	fold       func(V, V) V
}

func (d Data[K, V]) options() shuffleOptions[K, V] {
	if d.next == nil {
		return shuffleOptions[K, V]{}
	}
	return *d.next
}

func (d Data[K, V]) with(change func(*shuffleOptions[K, V])) Data[K, V] {
	options := d.options()
	change(&options)
	d.next = &options
	return d
}

// SortKeys puts the keys of the next shuffle in one order across all reducers, so that
// part files are sorted end to end. The ranges come from a sample, for which the functions
// that make the records are first run on some of their input.
//
// Like the other methods that shape a shuffle, it applies to the [Reduce], [Data.Fold] or [Join]
// that follows. Before anything else, it makes a shuffle that passes its records through.
func (d Data[K, V]) SortKeys() Data[K, V] {
	return d.with(func(o *shuffleOptions[K, V]) { o.totalOrder = true })
}

// SortValues has each key's values arrive in order: a secondary sort. They sort as keys do.
func (d Data[K, V]) SortValues() Data[K, V] {
	return d.with(func(o *shuffleOptions[K, V]) { o.sortValues = true })
}

// PartitionBy chooses each key's reducer, from 0 to partitions-1, in place of a hash.
func (d Data[K, V]) PartitionBy(f func(key K, partitions int) int) Data[K, V] {
	return d.with(func(o *shuffleOptions[K, V]) { o.partition = f })
}

// Reducers fixes the number of reduce tasks of the next shuffle, whatever --reducers says.
func (d Data[K, V]) Reducers(n int) Data[K, V] {
	if n < 1 || n > config.MaxPartitions {
		d.plan.Fail(fmt.Errorf("Reducers(%d): want from 1 to %d", n, config.MaxPartitions))
	}
	return d.with(func(o *shuffleOptions[K, V]) { o.reducers = n })
}

// Combine shrinks the next shuffle by reducing early, on the map side. It may be called any
// number of times, on any run of a key's values, and must emit only under the key it is given.
// It runs in a goroutine of its own, beside the map. With no Reduce after it, it is the reducer too.
func (d Data[K, V]) Combine(f func(key K, values *Values[V], out *Out[K, V]) error) Data[K, V] {
	return d.with(func(o *shuffleOptions[K, V]) { o.combine = f })
}

// settled carries out a shuffle that was shaped, but that no reducing operator follows.
func (d Data[K, V]) settled() Data[K, V] {
	switch {
	case d.next == nil:
		return d
	case d.next.combine != nil:
		return Reduce(d, d.next.combine)
	default:
		return reduce(d, "sort", func(key K, values *Values[V], out *Out[K, V]) error {
			for value, ok := values.Next(); ok; value, ok = values.Next() {
				out.Emit(key, value)
			}
			return nil
		})
	}
}

// newShuffle adds a shuffle, and the stage whose source reads it.
func newShuffle[K, K2, V2 any](p *Plan, name string, options keyOptions[K], source func(*task.Attempt, func(K2, V2)) error) (index int, out Data[K2, V2]) {
	if options.totalOrder && options.partition != nil {
		p.Fail(errors.New("SortKeys and PartitionBy both choose a key's reducer; use one of them"))
	}
	index = len(p.shuffles)
	p.note(fmt.Sprint(name, " to ", typeNames[K2, V2](), " reducers ", options.reducers, " ranges ", options.totalOrder, " own ", options.partition != nil))
	p.shuffles = append(p.shuffles, &messages.Shuffle{Partitions: int32(options.reducers), TotalOrder: options.totalOrder})
	return index, newStage(p, name, &messages.Stage{Source: &messages.Stage_Shuffle{Shuffle: int32(index)}}, source)
}
