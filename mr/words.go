package mr

import (
	"encoding/binary"
	"iter"
	"math/bits"
)

// Words yields the runs of bytes between ASCII white space. It is several times
// quicker than bytes.FieldsSeq, which also knows the spaces of Unicode.
func Words(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var next int
		for at := 0; at < len(text); at = next {
			spaces := spaceBits(text, at)
			starts, ends := ^spaces&(spaces<<1|1), spaces&(^spaces<<1)
			for next = at + 64; starts != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
				end := at + bits.TrailingZeros64(ends)
				if ends == 0 {
					end = wordEnd(text, end)
					next = end
				}
				if !yield(text[at+bits.TrailingZeros64(starts) : end : end]) {
					return
				}
			}
		}
	}
}

func wordEnd(text []byte, from int) int {
	for from < len(text) && text[from] != ' ' && text[from]-'\t' > '\r'-'\t' {
		from++
	}
	return from
}

// spaceBits has a bit set for each of the 64 bytes from at on that is white space, or is past the end.
func spaceBits(text []byte, at int) (spaces uint64) {
	left := len(text) - at
	if left < 64 {
		spaces = ^uint64(0) << (left & 63)
	}
	if len(text) < 32 {
		var padded [32]byte
		copy(padded[:], text[at:])
		return spaces | spacesOf(&padded)
	}
	for half := 0; half < min(left, 64); half += 32 {
		from := min(at+half, len(text)-32)
		spaces |= spacesOf((*[32]byte)(text[from:])) >> ((at + half - from) & 31) << (half & 32)
	}
	return spaces
}

func spacesOf(b *[32]byte) uint64 {
	eight := func(at int) uint64 {
		x := binary.LittleEndian.Uint64(b[at:])
		// Each sum sets a byte's top bit if the byte has reached a bound, and never carries.
		low := x & (0x7f * ones)
		control := (low + (0x80-'\t')*ones) &^ (low + (0x80-'\r'-1)*ones)
		return topBits((control | ^((low ^ ' '*ones) + 0x7f*ones)) &^ x)
	}
	return eight(0) | eight(8)<<8 | eight(16)<<16 | eight(24)<<24
}
