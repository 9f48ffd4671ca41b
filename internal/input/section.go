package input

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"sync/atomic"

	"github.com/troupe-mr/troupe/internal/compression"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/messages"
)

// A Section is an open file, and the range in which the records to read start.
type Section struct {
	Path string
	// End is math.MaxInt64 in a file's last section, as a compressed file's length is not known.
	Start, End int64
	// Size is the size of the file as it is stored.
	Size   int64
	Listed *messages.Section
	// ReadBytes counts what has been read of the file.
	ReadBytes atomic.Int64

	file      storage.File
	readError error
	stream    io.ReadCloser
}

// Read opens a section and passes it to read. It fails if the file is not, before
// and after, as it was listed.
func Read(ctx context.Context, listed *messages.Section, read func(*Section) error) error {
	s := &Section{Path: listed.GetPath(), Start: listed.GetStart(), End: listed.GetEnd(), Size: listed.GetFileSize(), Listed: listed}
	if s.End == s.Size {
		s.End = math.MaxInt64
	}
	var err error
	if s.file, err = storage.Open(ctx, s.Path); errors.Is(err, fs.ErrNotExist) {
		return failure.Permanent(fmt.Errorf("input %s has been removed, or this node does not share its file system; keep inputs where every node sees them until the job ends", s.Path))
	} else if err != nil {
		return err
	}
	defer s.close()
	if err := s.checkUnchanged(); err != nil {
		return err
	}
	err = read(s)
	// A format that takes any error for the end of its input must not succeed.
	return cmp.Or(s.checkUnchanged(), s.readError, err)
}

func (s *Section) checkUnchanged() error {
	info, err := s.file.Stat()
	if err == nil && (info.Size != s.Size || info.Version != s.Listed.GetFileVersion()) {
		return failure.Permanent(fmt.Errorf("input %s has changed since the job was submitted; run the job again when nothing is writing to it", s.Path))
	}
	return err
}

func (s *Section) closeStream() {
	if s.stream != nil {
		_ = s.stream.Close() // repeats an error that Read has returned
		s.stream = nil
	}
}

func (s *Section) close() {
	s.closeStream()
	_ = s.file.Close()
}

// Seekable reports whether Stream can start at any offset.
func (s *Section) Seekable() bool { return compression.OfFile(s.Path) == nil }

// ReadAt reads the file as it is stored.
func (s *Section) ReadAt(b []byte, offset int64) (int, error) {
	n, err := s.file.ReadAt(b, offset)
	if s.ReadBytes.Add(int64(n)); err != nil && !errors.Is(err, io.EOF) {
		s.readError = err
	}
	return n, err
}

// Stream reads from an offset to the end of the file. A compressed file, whose
// only section starts at zero, is decompressed, and an earlier stream of it is then over.
func (s *Section) Stream(offset int64) io.Reader {
	if file, ok := s.file.(storage.Foreseer); ok {
		file.Foresee(offset, s.Listed.GetEnd())
	}
	stored := io.NewSectionReader(s, offset, s.Size-offset)
	if codec := compression.OfFile(s.Path); codec != nil {
		s.closeStream()
		return &decompressor{section: s, codec: codec, stored: stored}
	}
	return stored
}

// A decompressor tells a damaged file from storage that fails.
type decompressor struct {
	section *Section
	codec   *compression.Codec
	stored  io.Reader
}

func (d *decompressor) Read(b []byte) (int, error) {
	s := d.section
	if s.stream == nil {
		stream, err := d.codec.NewReader(bufio.NewReaderSize(d.stored, int(min(s.Size, 64<<10))))
		if err != nil || s.Size == 0 {
			return 0, d.damaged(cmp.Or(err, io.ErrUnexpectedEOF))
		}
		s.stream = stream
	}
	n, err := s.stream.Read(b)
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.damaged(err)
	}
	return n, err
}

func (d *decompressor) damaged(err error) error {
	if errors.Is(err, compression.ErrRandomised) {
		d.section.readError = failure.Permanent(fmt.Errorf("input %s: %w", d.section.Path, err))
	}
	// The cause is not wrapped: an io.EOF in it must not pass for the end of the data.
	d.section.readError = cmp.Or(d.section.readError, failure.Permanent(fmt.Errorf(
		"input %s is cut short, damaged or not %s data (%s); replace it with a whole copy, or correct its extension", d.section.Path, d.codec.Name, err.Error())))
	return d.section.readError
}
