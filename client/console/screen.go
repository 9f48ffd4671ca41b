package console

import (
	"bytes"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/vbauerster/mpb/v8"
)

// stderr is standard error for all that may be printed while there are bars.
var stderr screen

// Logger returns a logger of warnings for people, on standard error.
func Logger() zerolog.Logger {
	return zerolog.New(zerolog.ConsoleWriter{Out: &stderr, NoColor: true, PartsExclude: []string{zerolog.TimestampFieldName}}).Level(zerolog.WarnLevel)
}

// A screen prints text above the bars of the jobs that have any.
type screen struct {
	mu   sync.Mutex
	bars *mpb.Progress
	jobs int
	// unfinished is the start of a line, which the bars would overwrite.
	unfinished []byte
	// midLine says that what has been printed without bars lacks its line end.
	midLine bool
}

const maxLineBytes = 64 << 10

func (s *screen) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bars == nil {
		s.midLine = len(b) > 0 && b[len(b)-1] != '\n' || len(b) == 0 && s.midLine
		return os.Stderr.Write(b)
	}
	if s.unfinished = append(s.unfinished, b...); len(s.unfinished) > maxLineBytes && !bytes.HasSuffix(b, []byte("\n")) {
		s.unfinished = append(s.unfinished, '\n')
	}
	end := bytes.LastIndexByte(s.unfinished, '\n') + 1
	_, err := s.bars.Write(s.unfinished[:end])
	s.unfinished = s.unfinished[end:]
	return len(b), err
}

// endLine ends a line that a task has left open.
func (s *screen) endLine() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.midLine {
		_, _ = os.Stderr.WriteString("\n")
	}
	s.midLine = false
}

func (s *screen) join() *mpb.Progress {
	s.endLine()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jobs++; s.jobs == 1 {
		s.bars = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithRefreshRate(100*time.Millisecond))
	}
	return s.bars
}

// leave is for a job whose bars have been ended.
func (s *screen) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jobs--; s.jobs == 0 {
		s.bars.Wait()
		_, _ = os.Stderr.Write(s.unfinished)
		s.bars, s.unfinished, s.midLine = nil, nil, len(s.unfinished) > 0
	}
}
