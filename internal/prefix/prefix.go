// Package prefix loads the first bytes of a key into integers, without a branch on its length.
//
// Like the Go runtime's hash functions it reads past the end of a short key,
// though never into another page, and masks what it should not have seen.
package prefix

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

const (
	// Bytes is how many bytes of a key Of holds.
	Bytes = 7
	// MaxPacked is the longest key that Pack takes.
	MaxPacked = 15

	pageBytes = 4096
)

// masks[n] keeps the first n of 16 bytes.
var masks = func() (m [16][2]uint64) {
	for n := range m {
		m[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return m
}()

// Of returns a number that orders as the key does: the first 7 bytes, then the
// length, or 8 if there is more. Keys with equal numbers that are Whole are equal.
func Of(key []byte) uint64 {
	if len(key) > Bytes {
		return binary.BigEndian.Uint64(key)&^0xff | (Bytes + 1)
	}
	return ofShort(key)
}

func ofShort(key []byte) uint64 {
	low, _ := Pack(key)
	return bits.ReverseBytes64(low) | uint64(len(key))
}

// OfPadded is Of for the first n bytes of b, which has at least eight.
func OfPadded(b []byte, n int) uint64 {
	return binary.BigEndian.Uint64(b)&^(^uint64(0)>>(8*min(n, Bytes)&63)) | uint64(min(n, Bytes+1))
}

// Whole reports whether the number holds all of its key.
func Whole(prefix uint64) bool { return byte(prefix) <= Bytes }

// Pack returns a key of up to 15 bytes as two little-endian words, padded with zeros.
//
//go:nocheckptr
//go:norace
func Pack(key []byte) (low, high uint64) {
	words := (*[2]uint64)(unsafe.Pointer(unsafe.SliceData(key)))
	if uintptr(unsafe.Pointer(words))%pageBytes > pageBytes-16 || len(key) == 0 {
		var padded [2]uint64
		copy((*[16]byte)(unsafe.Pointer(&padded))[:], key)
		return padded[0], padded[1]
	}
	mask := &masks[len(key)&15]
	return words[0] & mask[0], words[1] & mask[1]
}

// Common returns the length of the prefix that two keys share, which is at least from.
func Common(a, b []byte, from int) int {
	n := min(len(a), len(b))
	for ; from+8 <= n; from += 8 {
		if differing := binary.LittleEndian.Uint64(a[from:]) ^ binary.LittleEndian.Uint64(b[from:]); differing != 0 {
			return from + bits.TrailingZeros64(differing)/8
		}
	}
	x, _ := Pack(a[from:n])
	y, _ := Pack(b[from:n])
	return min(from+bits.TrailingZeros64(x^y)/8, n)
}
