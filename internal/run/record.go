// Package run reads and writes files of records in checksummed blocks.
//
// A file holds one or more runs, each cut into one segment a partition, and
// ends with an index of the segments:
//
//	file    = segment* entry* trailer      entries by partition, then run
//	segment = block*
//	block   = crc:4 stored:4 plain:4 flags:1 payload
//	payload = (keyLength:uvarint valueLength:uvarint key value [origin:uvarint])*
//	entry   = offset:8 size:8 records:8 largestBlock:4 crc:4
//	trailer = runs:4 partitions:4 crc:4 version:4 "TRUN"
//
// Integers are little-endian and checksums are CRC-32C. Record files are stored
// in this format, so every later version must still read it.
package run

import (
	"encoding/binary"
	"iter"
)

// MaxHeaderBytes is the most that a record adds to its key and value.
const MaxHeaderBytes = 2 * binary.MaxVarintLen32

// An Iterator yields records. They are borrowed until the next call.
type Iterator interface {
	Next() (key, value []byte, ok bool)
	// Err says, once Next has returned false, whether that was the true end.
	Err() error
}

// AppendRecord appends a record as it stands in a block.
func AppendRecord(dst, key, value []byte) []byte {
	return append(append(AppendHeader(dst, len(key), len(value)), key...), value...)
}

// Records yields the records that AppendRecord has made of b.
func Records(b []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for rest := b; len(rest) > 0; {
			key, value, end := Bounds(rest)
			if !yield(rest[key:value], rest[value:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// AppendHeader appends what stands before a record's key.
func AppendHeader(dst []byte, keyBytes, valueBytes int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(keyBytes)), uint64(valueBytes))
}

// Bounds finds the record at the front of b: its key is b[key:value] and its value
// b[value:end]. If the header is malformed, end lies beyond b.
func Bounds(b []byte) (key, value, end int) {
	if len(b) >= 2 {
		if key, value, end, short := ShortBounds(b); short {
			return key, value, end
		}
	}
	return longBounds(b)
}

// ShortBounds is Bounds for the usual record, whose lengths take a byte each. It is small enough to be inlined.
func ShortBounds(b []byte) (key, value, end int, short bool) {
	return 2, 2 + int(b[0]), 2 + int(b[0]) + int(b[1]), b[0]|b[1] < 0x80
}

func longBounds(b []byte) (key, value, end int) {
	keyBytes, n := binary.Uvarint(b)
	valueBytes, m := binary.Uvarint(b[max(n, 0):])
	if n <= 0 || m <= 0 || max(keyBytes, valueBytes) > uint64(len(b)) {
		return 0, 0, len(b) + 1
	}
	key = n + m
	return key, key + int(keyBytes), key + int(keyBytes+valueBytes)
}
