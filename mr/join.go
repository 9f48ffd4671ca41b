package mr

import (
	"cmp"
	"fmt"

	"github.com/troupe-mr/troupe/internal/arena"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/task"
)

// The held side sorts first.
const (
	heldSide     = 0
	streamedSide = 1
)

// Join calls f once for each key that is on either side, so f decides whether the join is
// inner or outer. The key's values from the first side are held in memory, for the length
// of the call, and those from the second are streamed: put the side with fewer values a key first.
//
// SortValues and Combine apply to their own side; the other ways to shape a shuffle, to both.
func Join[K, A, B, K2, V2 any](held Data[K, A], streamed Data[K, B], f func(key K, held []A, streamed *Values[B], out *Out[K2, V2]) error) Data[K2, V2] {
	first, second := held.options(), streamed.options()
	shared := keyOptions[K]{cmp.Or(first.reducers, second.reducers), first.totalOrder || second.totalOrder, first.partition}
	if shared.partition == nil {
		shared.partition = second.partition
	}
	// A combiner knows nothing of sides, so it gets its own shuffle.
	if first.combine != nil {
		held = held.settled()
	}
	if second.combine != nil {
		streamed = streamed.settled()
	}

	p := held.plan
	suffixed := first.sortValues || second.sortValues
	heldWire, streamedWire := newWire[K, A](p, framing{[]byte{heldSide}, first.sortValues, suffixed}), newWire[K, B](p, framing{[]byte{streamedSide}, second.sortValues, suffixed})
	shuffle, result := newShuffle(p, "join", shared, func(a *task.Attempt, emit func(K2, V2)) error {
		w, out := heldWire.clone(), newOut(a, emit)
		return a.ReadGroups(w.showKey, func(groups *task.Groups) error {
			var holding []A
			heldValues, streamedValues := w.values(groups, a.Abort), streamedWire.clone().values(groups, a.Abort)
			return w.readKeys(a, groups, func(key K) (err error) {
				if holding, err = hold(holding[:0], heldValues, a.HeldBytes()); err != nil {
					return err
				}
				return f(key, holding, streamedValues, out)
			})
		})
	})
	heldWire.send(held, shuffle, shuffleOptions[K, A]{keyOptions: shared})
	streamedWire.send(streamed, shuffle, shuffleOptions[K, B]{keyOptions: shared})
	return result
}

func hold[A any](holding []A, values *Values[A], limitBytes int) ([]A, error) {
	for groups, sizeBytes := values.groups, 0; groups.NextValue(); {
		if values.side() != heldSide {
			groups.Unread()
			break
		}
		// Twice, for the room that a growing slice and the collector need.
		if sizeBytes += 2 * (len(values.encoded()) + arena.SizeOf[A]()); sizeBytes > limitBytes {
			return nil, failure.Permanent(fmt.Errorf("one key has more values on the held side of Join than fit in %d MiB; swap the sides, or raise --memory", limitBytes>>20))
		}
		holding = append(holding, values.owned())
	}
	return holding, nil
}
