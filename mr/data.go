package mr

import "slices"

// Data stands for a sequence of key-value records. It may be used any number of
// times, and is still computed once.
type Data[K, V any] struct {
	plan *Plan
	// The records come from these, in this order.
	nodes []*node[K, V]
	// next is nil unless a shuffle has been asked for that no operator has taken yet.
	next *shuffleOptions[K, V]
}

// None is the key or value of records that have only the other. It takes no room, and no column.
type None = struct{}

// A Pair is one record.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// Desc wraps a key or a sorted value, so that it sorts in reverse.
type Desc[T any] struct {
	Of T `mr:"desc"`
}

// Union returns the records of first, then those of each of the others. It moves no data.
func Union[K, V any](first Data[K, V], others ...Data[K, V]) Data[K, V] {
	union := first.settled()
	for _, other := range others {
		union.nodes = slices.Concat(union.nodes, other.settled().nodes)
	}
	return union
}
