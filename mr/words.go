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
			spaces := spaceBits(text[at:])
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

// spaceBits has a bit set for each of the first 64 bytes that is white space, or is past the end.
func spaceBits(text []byte) (spaces uint64) {
	if len(text) < 64 {
		var padded [64]byte
		spaces = ^uint64(0) << copy(padded[:], text)
		text = padded[:]
	}
	for i := 0; i < 64; i += 8 {
		eight := binary.LittleEndian.Uint64(text[i:])
		// Each sum sets a byte's top bit if the byte has reached a bound, and never carries.
		low := eight & (0x7f * ones)
		control := (low + (0x80-'\t')*ones) &^ (low + (0x80-'\r'-1)*ones)
		blank := ^((low ^ ' '*ones) + 0x7f*ones)
		spaces |= topBits((control|blank)&^eight) << i
	}
	return spaces
}
