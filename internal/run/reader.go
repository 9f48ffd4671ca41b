package run

import (
	"encoding/binary"
	"fmt"
	"io"
)

// A Reader yields the records of one segment, each after its block has passed its checksum.
type Reader struct {
	// Key and Value are borrowed until the next call of Next.
	Key, Value []byte
	// Origin keeps the value that the caller gave it, unless the records remember their own.
	Origin uint64

	block      []byte
	at         int
	hasOrigins bool

	file        io.ReaderAt
	offset, end int64 // of the next block's header, and of the segment
	header      [blockHeaderBytes]byte
	haveHeader  bool
	stored      []byte
	plain       []byte
	err         error
}

// ReaderBytes returns the size of the buffer that a Reader of the extent needs.
func (e Extent) ReaderBytes() int {
	return e.LargestBlock + blockHeaderBytes + min(e.LargestBlock, BlockBytes)
}

// NewReader reads an extent of a file through a buffer of at least its ReaderBytes.
func NewReader(file io.ReaderAt, e Extent, buffer []byte) *Reader {
	storedBytes := e.LargestBlock + blockHeaderBytes
	return &Reader{
		file: file, offset: e.Offset, end: e.Offset + e.Size,
		stored: buffer[:storedBytes], plain: buffer[storedBytes:e.ReaderBytes()],
	}
}

// Next moves to the next record, and reports whether there is one.
func (r *Reader) Next() bool {
	if r.at == len(r.block) && !r.readBlock() {
		return false
	}
	b := r.block[r.at:]
	key, value, end := Bounds(b)
	if end > len(b) {
		return r.damaged("holds a malformed record")
	}
	r.Key, r.Value = b[key:value], b[value:end]
	if r.hasOrigins {
		origin, n := binary.Uvarint(b[end:])
		if n <= 0 {
			return r.damaged("holds a malformed record")
		}
		r.Origin, end = origin, end+n
	}
	r.at += end
	return true
}

// EndsBlock reports whether the next call of Next overwrites the current record.
func (r *Reader) EndsBlock() bool { return r.at == len(r.block) }

// Err says why Next returned false before the end of the segment.
func (r *Reader) Err() error { return r.err }

// readBlock reads the next header along with the payload, to make one call a block.
func (r *Reader) readBlock() bool {
	if r.err != nil || r.offset == r.end {
		return false
	}
	if !r.haveHeader {
		if r.err = readFull(r.file, r.header[:], r.offset); r.err != nil {
			return false
		}
		r.haveHeader = true
	}
	h := parseBlockHeader(r.header[:])
	start := r.offset + blockHeaderBytes
	if h.storedBytes == 0 || h.storedBytes > len(r.stored)-blockHeaderBytes || int64(h.storedBytes) > r.end-start {
		return r.damaged("has an impossible size")
	}
	b := r.stored[:min(int64(h.storedBytes+blockHeaderBytes), r.end-start)]
	if r.err = readFull(r.file, b, start); r.err != nil {
		return false
	}
	block := b[:h.storedBytes]
	if checksum(r.header[4:], block) != h.checksum {
		return r.damaged("fails its checksum")
	}
	if c := Compression(h.flags & compressionFlags); c != Plain {
		if h.plainBytes > len(r.plain) || !c.expand(r.plain[:h.plainBytes:h.plainBytes], block) {
			return r.damaged("cannot be decompressed")
		}
		block = r.plain[:h.plainBytes]
	}
	copy(r.header[:], b[h.storedBytes:])
	r.block, r.at, r.hasOrigins, r.offset = block, 0, h.flags&originsFlag != 0, start+int64(h.storedBytes)
	return true
}

func (r *Reader) damaged(how string) bool {
	r.block, r.at = nil, 0
	r.err = fmt.Errorf("%w: the block near byte %d %s", ErrDamaged, r.offset, how)
	return false
}
