package task

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/input"
	"github.com/troupe-mr/troupe/internal/lines"
)

// ReadSections passes each section of a map task's split to read, which returns its count of records.
func (a *Attempt) ReadSections(read func(*input.Section) (records int64, err error)) error {
	meta := a.order.GetLaunch().GetSplit()
	split, err := a.Job.Split(a.ctx, meta)
	if err != nil {
		return err
	}
	a.Counters.Add(counters.InputSplitBytes, meta.GetLength())
	a.Counters.Add(counters.BytesRead, meta.GetInputBytes())
	total, passedBytes := a.Counters.Cell(counters.MapInputRecords), int64(0)
	for _, listed := range split.GetSections() {
		a.InputFile = listed.GetPath()
		err := input.Read(a.ctx, listed, func(section *input.Section) error {
			before, after := passedBytes, passedBytes+listed.GetEnd()-listed.GetStart()
			a.activity.measure(meta.GetInputBytes(), func() int64 { return min(before+section.ReadBytes.Load(), after) })
			records, err := read(section)
			*total += records
			passedBytes, a.summary.InputRecords = after, *total
			return err
		})
		if err != nil {
			a.err = err // a changed input explains whatever else went wrong
			return err
		}
	}
	return nil
}

// LineOptions returns what a line is under the settings.
func LineOptions(settings *config.Settings) lines.Options {
	return lines.Options{Delimiter: settings.Delimiter, MaxBytes: int(settings.MaxRecordBytes)}
}

// ReadLines passes each line of a map task's split to emit, with its offset.
func (a *Attempt) ReadLines(emit func(offset int64, line []byte)) error {
	buffer := a.Memory.Alloc(InputBufferBytes)
	defer a.Memory.Free(buffer)
	if keeper := emit; a.Job.Settings.Scribble {
		emit = func(offset int64, line []byte) {
			line = bytes.Clone(line)
			keeper(offset, slices.Clip(line))
			Scribble(line)
		}
	}
	return a.ReadSections(func(section *input.Section) (records int64, err error) {
		r := lines.NewReader(section.Stream, section.Start, section.End, LineOptions(a.Job.Settings), buffer)
		place := func() string {
			if r.Line == nil {
				return Place(section.Path, r.Offset)
			}
			return Place(section.Path, r.Offset) + recordInPlace + failure.Quote(r.Line)
		}
		err = a.Reading(place, func() error {
			for !a.Stopped() && r.Next() {
				if r.Offset == 0 && a.Job.Settings.RefuseWideText && r.Wide() {
					return WideText(section.Path)
				}
				records++
				emit(r.Offset, r.Line)
			}
			if errors.Is(r.Err(), lines.ErrTooLong) {
				return TooLarge(a.Job.Settings)
			}
			return r.Err()
		})
		return records, err
	})
}

// WideText returns the error for a file that is not UTF-8, by its byte-order mark.
func WideText(path string) error {
	return failure.Permanent(fmt.Errorf("input %s is UTF-16 or UTF-32 text; save it as UTF-8 (iconv -f UTF-16 -t UTF-8), or set %s=false to read its bytes as they are",
		path, config.RefuseWideText))
}

const recordInPlace = ", record "

// Place names a position in an input file.
func Place(path string, offset int64) string { return fmt.Sprintf("%s, offset %d", path, offset) }

// Scribble overwrites a borrowed record, so that code that has kept it goes visibly wrong.
func Scribble(b []byte) {
	for i := range b {
		b[i] = '#'
	}
}
