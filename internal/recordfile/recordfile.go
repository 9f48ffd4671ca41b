// Package recordfile stores typed records, to hand data from job to job.
//
// A record file is a file of package run with one partition. Its first segment
// holds one record: the key names the format and its version, and the value is the
// schema. Each later segment is one block, so that a file can be split between any two.
package recordfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/run"
)

const (
	// Extension ends the name of a record file.
	Extension = ".rec"
	format    = "troupe records 1"
)

// A Writer writes a record file.
type Writer struct {
	runs *run.Writer
	open bool // the current segment holds a record
}

// NewWriter writes to out through a buffer of run.WriterBytes.
func NewWriter(out io.Writer, buffer []byte, schema string, compression run.Compression) (*Writer, error) {
	runs := run.NewWriter(out, buffer, 1, compression)
	runs.Append([]byte(format), []byte(schema))
	return &Writer{runs: runs}, runs.EndSegment()
}

// Append adds a record.
func (w *Writer) Append(key, value []byte) (err error) {
	if w.open && !w.runs.Fits(key, value) {
		err = w.runs.EndSegment()
	}
	w.runs.Append(key, value)
	w.open = true
	return err
}

// Close ends the file.
func (w *Writer) Close() error { return cmp.Or(w.runs.EndSegment(), w.runs.Close()) }

// A Range is part of a record file: the segments that start in [Start, End).
type Range struct {
	File             io.ReaderAt
	Size, Start, End int64
}

// Read checks the file's schema and passes each record of the range to each, with the
// offset of its segment, until that returns an error.
func (r Range) Read(schema string, each func(offset int64, key, value []byte) error) error {
	extents, err := run.ReadIndex(r.File, r.Size, 0)
	if err != nil {
		return explain(err)
	}
	if err := checkSchema(r.File, extents, schema); err != nil {
		return explain(err)
	}
	var buffer []byte
	for _, extent := range extents[1:] {
		if extent.Offset < r.Start || extent.Offset >= r.End {
			continue
		}
		if len(buffer) < extent.ReaderBytes() {
			buffer = make([]byte, max(extent.ReaderBytes(), 3*run.BlockBytes))
		}
		records := run.NewReader(r.File, extent, buffer)
		for records.Next() {
			if err := each(extent.Offset, records.Key, records.Value); err != nil {
				return err
			}
		}
		if err := records.Err(); err != nil {
			return explain(err)
		}
	}
	return nil
}

func checkSchema(file io.ReaderAt, extents []run.Extent, schema string) error {
	if len(extents) == 0 {
		return fmt.Errorf("%w: it has no header", run.ErrDamaged)
	}
	header := run.NewReader(file, extents[0], make([]byte, extents[0].ReaderBytes()))
	switch {
	case !header.Next():
		return cmp.Or(header.Err(), fmt.Errorf("%w: it has no header", run.ErrDamaged))
	case string(header.Key) != format:
		return failure.Permanent(fmt.Errorf("its format is %s, and this Troupe reads %q; upgrade Troupe", failure.Quote(header.Key), format))
	case string(header.Value) != schema:
		return failure.Permanent(fmt.Errorf("it holds records of (%s), not (%s); read it with the types that it was written with", header.Value, schema))
	}
	return nil
}

func explain(err error) error {
	if errors.Is(err, run.ErrDamaged) {
		return failure.Permanent(fmt.Errorf("the file is %w; name only the output of WriteRecords, or write it again", err))
	}
	return err
}
