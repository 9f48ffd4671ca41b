// Package tasklog keeps what task processes print beside their job's history,
// where it outlives the node. Object stores cannot append, so a log is a series of pieces.
package tasklog

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/troupe-mr/troupe/internal/storage"
)

const (
	// Of what one process prints, the first headBytes and the last tailBytes are kept.
	headBytes = 4 << 20
	tailBytes = 64 << 10

	firstDelay   = time.Second
	maxDelay     = time.Minute
	writeTimeout = 10 * time.Second
)

func dirOf(jobDir string) string { return storage.Join(jobDir, "logs") }

// A Writer takes the output of one task process.
type Writer struct {
	dir, name string
	storing   sync.Mutex // keeps Close behind a piece that is being stored

	mu               sync.Mutex
	pending, tail    []byte
	written, dropped int
	pieces           int
	// heading names the attempt, until it has printed something.
	heading string
	midLine bool
	timer   *time.Timer // not nil while a piece is due
}

// NewWriter returns the log of a process on a node. Names sort by node, and then by time.
func NewWriter(jobDir, node string) *Writer {
	return &Writer{dir: dirOf(jobDir), name: node + "-" + strconv.FormatInt(time.Now().UnixMicro(), 36) + strings.ToLower(rand.Text()[:2])}
}

// Begin says whose output follows.
func (w *Writer) Begin(attempt string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heading = "--- attempt " + attempt + "\n"
}

func (w *Writer) Write(b []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.heading != "" && w.midLine {
		w.heading = "\n" + w.heading
	}
	w.add([]byte(w.heading))
	w.add(b)
	w.heading, w.midLine = "", !bytes.HasSuffix(b, []byte("\n"))
	return len(b), nil
}

func (w *Writer) add(b []byte) {
	n := min(len(b), headBytes-w.written)
	w.pending, w.tail, w.written = append(w.pending, b[:n]...), append(w.tail, b[n:]...), w.written+n
	if over := len(w.tail) - tailBytes; over > 0 {
		w.tail, w.dropped = w.tail[over:], w.dropped+over
	}
	if w.timer == nil && n > 0 {
		// A piece that cannot be stored must not fail the task.
		w.timer = time.AfterFunc(min(firstDelay*time.Duration(w.pieces+1), maxDelay), func() { _ = w.store() })
	}
}

func (w *Writer) store() error {
	w.storing.Lock()
	defer w.storing.Unlock()
	w.mu.Lock()
	piece, name := w.pending, fmt.Sprintf("%s.%06d", w.name, w.pieces)
	w.pending, w.timer = nil, nil
	w.pieces++
	w.mu.Unlock()
	if len(piece) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	store, err := storage.For(w.dir)
	if err != nil {
		return err
	}
	if err := store.MkdirAll(ctx, w.dir); err != nil {
		return err
	}
	return store.WriteNew(ctx, storage.Join(w.dir, name), bytes.NewReader(piece))
}

// Close stores what is left.
func (w *Writer) Close() error {
	w.mu.Lock()
	if w.timer != nil {
		w.timer.Stop()
	}
	if w.dropped > 0 {
		w.pending = fmt.Appendf(w.pending, "\n[%d bytes left out]\n", w.dropped)
	}
	w.pending = append(w.pending, w.tail...)
	w.mu.Unlock()
	return w.store()
}

// Read passes on a job's logs so far, piece by piece. A process is named after its node.
func Read(ctx context.Context, jobDir string, each func(process string, piece []byte) error) error {
	store, err := storage.For(jobDir)
	if err != nil {
		return err
	}
	entries, err := storage.ListIfAny(ctx, store, dirOf(jobDir))
	for _, entry := range entries {
		dot := strings.LastIndexByte(entry.Name, '.')
		if err != nil || dot <= 0 || entry.Name[0] == '.' {
			continue
		}
		var piece []byte
		if piece, err = storage.ReadFile(ctx, store, storage.Join(dirOf(jobDir), entry.Name)); err == nil {
			err = each(entry.Name[:dot], piece)
		}
	}
	return err
}
