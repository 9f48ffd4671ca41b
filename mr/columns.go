package mr

import (
	"encoding/binary"
	"math/bits"
)

// Columns fills columns with the first ones of a line, and returns how many it has filled. They point into the line.
// It is about twice as quick as calling bytes.Cut for each, and knows nothing of quotes: for CSV, use [ReadCSV].
func Columns(line []byte, separator byte, columns [][]byte) int {
	if len(columns) == 0 {
		return 0
	}
	filled, start, pattern := 0, 0, uint64(separator)*ones
	for at := 0; at < len(line); at += 32 {
		var found uint32
		if len(line) < 32 {
			var padded [32]byte
			found = equalBits(&padded, pattern, copy(padded[:], line))
		} else {
			from := min(at, len(line)-32)
			found = equalBits((*[32]byte)(line[from:]), pattern, 32) >> ((at - from) & 31)
		}
		for ; found != 0; found &= found - 1 {
			end := at + bits.TrailingZeros32(found)
			columns[filled], start = line[start:end:end], end+1
			if filled++; filled == len(columns) {
				return filled
			}
		}
	}
	columns[filled] = line[start:len(line):len(line)]
	return filled + 1
}

// equalBits has a bit set for each of the first n bytes that equals those of pattern.
func equalBits(b *[32]byte, pattern uint64, n int) uint32 {
	equal := func(at int) uint64 {
		x := binary.LittleEndian.Uint64(b[at:]) ^ pattern
		return topBits(^((x&(0x7f*ones) + 0x7f*ones) | x))
	}
	return uint32((equal(0) | equal(8)<<8 | equal(16)<<16 | equal(24)<<24) & (1<<(n&63) - 1))
}

const ones = 0x0101010101010101

// topBits gathers the top bit of each byte.
func topBits(eight uint64) uint64 { return eight & (0x80 * ones) * 0x0002040810204081 >> 56 }
