package run

import (
	"encoding/binary"
	"io"
)

// WriterBytes is the size of the buffer that a Writer needs.
const WriterBytes = 4 * BlockBytes

// A Writer writes the segments of a file in order: each partition of the first run,
// then each of the next. The first error sticks, and is returned by EndSegment and Close.
type Writer struct {
	out         io.Writer
	partitions  int
	compression Compression
	err         error

	buffer     []byte // sealed blocks, then the open one
	block      int    // where the open block's header is in buffer
	flags      byte
	compressed []byte
	flushed    int64

	segment     Extent
	extents     []Extent
	fingerprint uint64
}

// NewWriter writes to out through a buffer of WriterBytes.
func NewWriter(out io.Writer, buffer []byte, partitions int, compression Compression) *Writer {
	return &Writer{out: out, partitions: partitions, compression: compression, buffer: buffer[:blockHeaderBytes]}
}

// Append adds a record to the current segment.
func (w *Writer) Append(key, value []byte) {
	if w.makeRoom(MaxHeaderBytes + len(key) + len(value)) {
		w.buffer = AppendRecord(w.buffer, key, value)
	} else {
		w.writeLarge(AppendHeader(nil, len(key), len(value)), key, value)
	}
}

// AppendFrom adds a record that remembers its origin. In one file, all records do or none does.
func (w *Writer) AppendFrom(origin uint64, key, value []byte) {
	w.flags = originsFlag
	if w.makeRoom(MaxHeaderBytes + len(key) + len(value) + binary.MaxVarintLen64) {
		w.buffer = binary.AppendUvarint(AppendRecord(w.buffer, key, value), origin)
	} else {
		w.writeLarge(AppendHeader(nil, len(key), len(value)), key, value, binary.AppendUvarint(nil, origin))
	}
}

// Fits reports whether the open block has room for a record.
func (w *Writer) Fits(key, value []byte) bool {
	return len(w.buffer)-w.block+MaxHeaderBytes+len(key)+len(value) <= BlockBytes
}

// makeRoom counts a record, and reports false if it is too large to share a block.
func (w *Writer) makeRoom(n int) bool {
	w.segment.Records++
	return len(w.buffer)-w.block+n <= BlockBytes || w.sealFor(n)
}

func (w *Writer) sealFor(n int) bool {
	w.seal()
	return blockHeaderBytes+n <= BlockBytes
}

// seal closes the open block, if it holds anything, and opens another.
func (w *Writer) seal() {
	payload := w.buffer[w.block+blockHeaderBytes:]
	plainBytes, flags := len(payload), w.flags
	if plainBytes == 0 {
		return
	}
	if w.compression != Plain {
		if w.compressed = w.compression.compress(w.compressed, payload); len(w.compressed) < plainBytes {
			payload = payload[:copy(payload, w.compressed)]
			flags |= byte(w.compression)
		}
	}
	w.mix(putBlockHeader(w.buffer[w.block:], plainBytes, flags, payload))
	w.segment.LargestBlock = max(w.segment.LargestBlock, plainBytes)
	if w.block += blockHeaderBytes + len(payload); w.block+BlockBytes > cap(w.buffer) {
		w.flush()
	}
	w.buffer = w.buffer[:w.block+blockHeaderBytes]
}

// flush writes the sealed blocks. The open one must be empty.
func (w *Writer) flush() {
	w.write(w.buffer[:w.block])
	w.buffer, w.block = w.buffer[:blockHeaderBytes], 0
}

func (w *Writer) write(b []byte) {
	if w.err == nil && len(b) > 0 {
		_, w.err = w.out.Write(b)
	}
	w.flushed += int64(len(b))
}

// writeLarge writes one record as a plain block of its own, without copying it.
func (w *Writer) writeLarge(pieces ...[]byte) {
	plainBytes := 0
	for _, piece := range pieces {
		plainBytes += len(piece)
	}
	w.mix(putBlockHeader(w.buffer[w.block:], plainBytes, w.flags, pieces...))
	w.segment.LargestBlock = max(w.segment.LargestBlock, plainBytes)
	w.block += blockHeaderBytes
	w.flush()
	for _, piece := range pieces {
		w.write(piece)
	}
}

// EndSegment ends the current segment, which may be empty.
func (w *Writer) EndSegment() error {
	w.seal()
	w.mix(0)
	end := w.flushed + int64(w.block)
	w.segment.Size = end - w.segment.Offset
	w.extents = append(w.extents, w.segment)
	w.segment = Extent{Offset: end}
	return w.err
}

// mix multiplies by an odd number, so that no later step can undo a difference by itself.
func (w *Writer) mix(sum uint32) { w.fingerprint = (w.fingerprint ^ uint64(sum) + 1) * 1099511628211 }

// Fingerprint stands for all that has been written, and for where its segments end.
func (w *Writer) Fingerprint() uint64 { return w.fingerprint }

// Runs returns the number of whole runs written.
func (w *Writer) Runs() int { return len(w.extents) / w.partitions }

// Extent returns where a segment lies.
func (w *Writer) Extent(run, partition int) Extent { return w.extents[run*w.partitions+partition] }

// Size returns the bytes written so far; after Close, the size of the file.
func (w *Writer) Size() int64 { return w.flushed }

// Close writes the index. The last run must be whole.
func (w *Writer) Close() error {
	b := w.buffer[:w.block]
	for partition := range w.partitions {
		for run := range w.Runs() {
			if len(b)+entryBytes+trailerBytes > cap(b) {
				w.write(b)
				b = b[:0]
			}
			b = appendEntry(b, w.Extent(run, partition))
		}
	}
	w.write(appendTrailer(b, w.Runs(), w.partitions))
	return w.err
}
