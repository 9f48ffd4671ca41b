package storage

import (
	"errors"
	"os"
	"syscall"

	"github.com/troupe-mr/troupe/internal/arena"
)

const (
	// writeBackBytes is how much may be written before the disk is told to start on it,
	// so that the final sync is short.
	writeBackBytes = 4 << 20
	// Past cachedBytes, whole pages go straight to the disk. They must reach it anyway, and
	// filling the page cache on the way costs more than making them. A small file stays cached for its reader.
	cachedBytes = 32 << 20
)

type localWriter struct {
	file             *os.File
	written, started int64
	direct, refused  bool
}

func (w *localWriter) Write(b []byte) (int, error) {
	w.setDirect(w.written >= cachedBytes && w.written%arena.PageBytes == 0 && arena.WholePages(b))
	n, err := w.file.Write(b)
	if w.direct && errors.Is(err, syscall.EINVAL) { // this disk wants another alignment
		w.refused, w.written = true, w.written+int64(n)
		rest, err := w.Write(b[n:])
		return n + rest, err
	}
	if w.written += int64(n); !w.direct && w.written-w.started >= writeBackBytes {
		startWriteBack(w.file, w.started, w.written-w.started)
		w.started = w.written
	}
	return n, err
}

func (w *localWriter) setDirect(direct bool) {
	if direct = direct && !w.refused; direct != w.direct {
		if bypassCache(w.file, direct) != nil {
			w.refused, direct = true, false
		}
		w.direct = direct
	}
}

func (w *localWriter) Close() error { return errors.Join(w.file.Sync(), w.file.Close()) }

func (w *localWriter) Abandon() { _ = w.file.Close() }
