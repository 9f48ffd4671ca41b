package mr

import "cmp"

// Fold reduces each key's values to one with f, which must be associative, though it
// need not be commutative. It is the quickest way to count or sum: values without
// pointers are folded in a hash table as they are emitted, before anything is sorted.
// Like a combiner, f may be called from two goroutines at once.
func (d Data[K, V]) Fold(f func(a, b V) V) Data[K, V] {
	foldAll := func(key K, values *Values[V], out *Out[K, V]) error { //nolint:unparam // It has a reducer's signature.
		values.groups.NextValue()
		folded := values.owned()
		for values.groups.NextValue() {
			folded = f(folded, values.owned())
		}
		out.Emit(key, folded)
		return nil
	}
	return reduce(d.with(func(o *shuffleOptions[K, V]) {
		// Sorted values meet in their order only at the reducer.
		if !o.sortValues && o.combine == nil {
			o.fold, o.combine = f, foldAll
		}
	}), "fold", foldAll)
}

// Number is any integer or floating-point type.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Sum adds, for [Data.Fold]. Integers overflow as they do in Go.
func Sum[N Number](a, b N) N { return a + b }

// Min keeps the lesser, for [Data.Fold].
func Min[T cmp.Ordered](a, b T) T { return min(a, b) }

// Max keeps the greater, for [Data.Fold].
func Max[T cmp.Ordered](a, b T) T { return max(a, b) }
