// Package output writes a part file in large pieces, behind the task that fills it.
package output

import (
	"cmp"
	"io"

	"github.com/troupe-mr/troupe/internal/arena"
	"github.com/troupe-mr/troupe/internal/background"
	"github.com/troupe-mr/troupe/internal/compression"
	"github.com/troupe-mr/troupe/internal/storage"
)

const (
	pieceBytes = 512 << 10
	// A record that crosses the end of a piece usually fits in this much more.
	slackBytes = 16 << 10
	halfBytes  = pieceBytes + slackBytes
	// BufferBytes is the size of the buffer that a Writer needs: one piece fills while one is written.
	BufferBytes = 2*halfBytes + arena.PageBytes
)

// A Writer compresses and writes in a goroutine of its own. The first error sticks.
type Writer struct {
	// Buffer is what has not been written yet. Append to it, then call Appended.
	Buffer []byte

	halves     [2][]byte
	file       storage.Writer
	stored     meter
	compressor io.WriteCloser
	writing    background.Step
}

type meter struct {
	io.Writer
	bytes int64
}

func (m *meter) Write(b []byte) (int, error) {
	m.bytes += int64(len(b))
	return m.Writer.Write(b)
}

// NewWriter writes to a file through a buffer of BufferBytes. The codec may be nil.
func NewWriter(file storage.Writer, codec *compression.Codec, buffer []byte) *Writer {
	buffer = arena.PageAligned(buffer)
	w := &Writer{file: file, stored: meter{Writer: file}, halves: [2][]byte{buffer[:0:halfBytes], buffer[halfBytes : halfBytes : 2*halfBytes]}}
	w.Buffer = w.halves[0]
	if codec != nil {
		w.writing.Start(func() (err error) {
			w.compressor, err = codec.NewWriter(&w.stored)
			return err
		})
	}
	return w
}

// Appended hands the buffer on if it is full.
func (w *Writer) Appended() error {
	if len(w.Buffer) < pieceBytes {
		return nil
	}
	return w.handOn(len(w.Buffer) &^ (arena.PageBytes - 1))
}

// Write implements io.Writer.
func (w *Writer) Write(b []byte) (written int, err error) {
	for written < len(b) && err == nil {
		n := min(len(b)-written, pieceBytes-len(w.Buffer))
		w.Buffer = append(w.Buffer, b[written:written+n]...)
		written, err = written+n, w.Appended()
	}
	return written, err
}

// handOn starts writing the first n bytes. Pieces of whole pages let the storage write them directly.
func (w *Writer) handOn(n int) error {
	piece, err := w.Buffer[:n], w.writing.Wait()
	// If a large record has moved the buffer, the next one will need that room too.
	w.halves[0], w.halves[1] = w.halves[1], w.Buffer[:0]
	w.Buffer = append(w.halves[0], w.Buffer[n:]...)
	w.writing.Start(func() error { return w.write(piece) })
	return err
}

func (w *Writer) write(piece []byte) (err error) {
	if w.compressor != nil {
		_, err = w.compressor.Write(piece)
	} else {
		_, err = w.stored.Write(piece)
	}
	return err
}

// Close makes the file durable, and returns its size.
func (w *Writer) Close() (sizeBytes int64, err error) {
	err = cmp.Or(w.handOn(len(w.Buffer)), w.writing.Wait())
	if err == nil && w.compressor != nil {
		err = w.compressor.Close()
	}
	if err == nil {
		err = w.file.Close()
	}
	return w.stored.bytes, err
}

// Abandon stops writing; it does nothing after a Close that succeeded.
func (w *Writer) Abandon() {
	_ = w.writing.Wait()
	w.file.Abandon()
}
