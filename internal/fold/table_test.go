package fold_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/troupe-mr/troupe/internal/fold"
	"github.com/troupe-mr/troupe/internal/seeded"
)

// An affine map; composing them is associative, and tells every order from every other.
type affine struct{ times, plus uint64 }

func compose(a, b affine) affine { return affine{a.times * b.times, a.plus*b.times + b.plus} }

func TestFoldsInOrderWhateverItsSize(t *testing.T) {
	seeded.Check(t, 60, func(t *rapid.T) {
		distinct := rapid.SampledFrom([]int{1, 300, 5000, 1 << 30}).Draw(t, "distinct")
		padding := rapid.SampledFrom([]int{0, 12, 1021}).Draw(t, "padding")
		budget := rapid.SampledFrom([]int{0, 200 << 10, 64 << 20}).Draw(t, "budget")
		into := func(m map[string]affine) func([]byte, affine) {
			return func(key []byte, v affine) {
				if before, ok := m[string(key)]; ok {
					v = compose(before, v)
				}
				m[string(key)] = v
			}
		}
		got, want := map[string]affine{}, map[string]affine{}
		table := fold.New(nil, budget, compose, into(got))
		random := rand.New(rand.NewPCG(1, 2))
		const records = 10_000
		for range records {
			n := random.IntN(distinct)
			key, v := fmt.Append([]byte(strings.Repeat("\x00", padding)), n)[n%2:], affine{random.Uint64() | 1, random.Uint64()}
			into(want)(key, v)
			table.Adder()(key, v)
			clear(key)
		}
		if table.Flush(); !maps.Equal(got, want) || table.Added != records {
			t.Fatalf("got %d keys from %d records, want %d, with the same values", len(got), table.Added, len(want))
		}
		if budget == 64<<20 && padding < 1000 && table.Emitted != int64(len(want)) {
			t.Fatalf("with room for all %d keys it emitted %d", len(want), table.Emitted)
		}
	})
}
