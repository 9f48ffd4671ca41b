package arena_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/troupe-mr/troupe/internal/arena"
	"github.com/troupe-mr/troupe/internal/seeded"
)

func TestBuffersNeverOverlapAndAllComeBack(t *testing.T) {
	const size = 1 << 16
	a, err := arena.Map(size)
	if err != nil {
		t.Fatal(err)
	}
	whole := a.Alloc(size)
	a.Free(whole)
	seeded.Check(t, 100, func(t *rapid.T) {
		var held [][]byte
		release := func(i int) {
			if bytes.Count(held[i], held[i][:1]) != len(held[i]) {
				t.Fatal("a buffer was overwritten")
			}
			a.Free(held[i])
			held = slices.Delete(held, i, i+1)
		}
		for step, n := range rapid.SliceOfN(rapid.IntRange(-size/4, size/4), 0, 200).Draw(t, "steps") {
			if n > 0 {
				held = append(held, a.Alloc(n))
				copy(held[len(held)-1], bytes.Repeat([]byte{byte(step)}, n))
			} else if len(held) > 0 {
				release(-n % len(held))
			}
		}
		for len(held) > 0 {
			release(0)
		}
		again := a.Alloc(size)
		if a.Free(again); &again[0] != &whole[0] {
			t.Fatal("the free spans have not joined up")
		}
	})
}

func TestPointerFree(t *testing.T) {
	if !arena.PointerFree[struct{ A [2]float64 }]() || arena.PointerFree[string]() || arena.PointerFree[[1]time.Time]() {
		t.Error("want numbers to be free of pointers, and strings and times not")
	}
}
