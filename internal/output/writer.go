// Package output writes a part file in large pieces, behind the task that fills it.
package output

import (
	"cmp"
	"io"

	"github.com/troupe-mr/troupe/internal/background"
	"github.com/troupe-mr/troupe/internal/compression"
	"github.com/troupe-mr/troupe/internal/storage"
)

const (
	pieceBytes = 512 << 10
	// A record that crosses the end of a piece usually fits in this much more.
	slackBytes = 16 << 10
	// BufferBytes is the size of the buffer that a Writer needs: one piece fills while one is written.
	BufferBytes = 2 * (pieceBytes + slackBytes)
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
	half := len(buffer) / 2
	w := &Writer{file: file, stored: meter{Writer: file}, halves: [2][]byte{buffer[:0:half], buffer[half:half]}}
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
	return w.handOn()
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

func (w *Writer) handOn() error {
	piece, err := w.Buffer, w.writing.Wait()
	w.halves[0], w.halves[1] = w.halves[1], w.halves[0]
	w.Buffer = w.halves[0]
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
	err = cmp.Or(w.handOn(), w.writing.Wait())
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
