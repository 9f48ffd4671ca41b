package prefix_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/troupe-mr/troupe/internal/prefix"
	"github.com/troupe-mr/troupe/internal/seeded"
)

func TestPrefixesOrderAsKeysDo(t *testing.T) {
	keys := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 0xff}), 0, 10)
	seeded.Check(t, 3000, func(t *rapid.T) {
		a, b := keys.Draw(t, "a"), keys.Draw(t, "b")
		x, y := prefix.Of(a), prefix.Of(b)
		if (x != y || prefix.Whole(x)) && cmp.Compare(x, y) != bytes.Compare(a, b) {
			t.Fatalf("the prefixes are %x and %x", x, y)
		}
		if padded := prefix.OfPadded(append(a, "whatever"...), len(a)); padded != x {
			t.Fatalf("OfPadded gives %x, and Of %x", padded, x)
		}
	})
}

func TestPackStaysInItsPage(t *testing.T) {
	size := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err := cmp.Or(err, unix.Mprotect(pages[size:], unix.PROT_NONE)); err != nil {
		t.Fatal(err)
	}
	copy(pages[size-32:], "abcdefghijklmnopqrstuvwxyz012345")
	for start := size - 32; start <= size; start++ {
		for end := start; end <= min(start+prefix.MaxPacked, size); end++ {
			var want [16]byte
			copy(want[:], pages[start:end])
			if low, high := prefix.Pack(pages[start:end]); low != binary.LittleEndian.Uint64(want[:]) || high != binary.LittleEndian.Uint64(want[8:]) {
				t.Fatalf("%q packs as %x %x", pages[start:end], low, high)
			}
		}
	}
}
