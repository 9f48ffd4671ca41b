package streaming

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/format"
	"github.com/troupe-mr/troupe/internal/input"
	"github.com/troupe-mr/troupe/internal/output"
	"github.com/troupe-mr/troupe/internal/script"
	"github.com/troupe-mr/troupe/internal/sortbuf"
	"github.com/troupe-mr/troupe/internal/task"
	"github.com/troupe-mr/troupe/internal/writable"
)

// combineBytes bounds what is sorted for one run of the combiner.
const combineBytes = 128 << 20

func (r *recipe) run(a *task.Attempt) (err error) {
	t := &run{recipe: r, Attempt: a, runners: map[*step]*script.Runner{}}
	if err := t.setUp(); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, t.tearDown()) }()
	switch {
	case a.Stage.ReadsShuffle():
		return t.writePart(&r.reducer, t.reduce)
	case r.reducers == 0:
		return t.writePart(&r.mapper, t.mapSplit)
	default:
		return t.shuffle()
	}
}

// mapSplit starts the mapper afresh for each section, so that it always knows its file.
func (t *run) mapSplit(to sink) error { return t.mapSections(to, func() error { return nil }) }

func (t *run) mapSections(to sink, afterEach func() error) error {
	buffer := t.Memory.Alloc(task.InputBufferBytes)
	defer t.Memory.Free(buffer)
	return t.ReadSections(func(section *input.Section) (records int64, err error) {
		t.identity = t.identify(section.Listed)
		reached := section.Start
		err = t.apply(&t.mapper, func(to sink) error {
			return t.input.read(format.Source{Section: section, Settings: t.settings, Buffer: buffer}, func(offset int64, r *writable.Record) error {
				if records, reached = records+1, offset; t.Stopped() {
					return errStopped
				}
				return to(r)
			})
		}, to)
		if err = t.cause(err); err != nil {
			return records, failure.At(fmt.Sprintf("%s, of which it had been sent the records from offset %d to %d", section.Path, section.Start, reached), err)
		}
		return records, afterEach()
	})
}

var errStopped = errors.New("the attempt has stopped")

func (t *run) cause(err error) error {
	if errors.Is(err, errStopped) {
		return t.Err()
	}
	return err
}

// reduce runs the reducer even without input, and then drops what it prints, as Hadoop does.
func (t *run) reduce(to sink) error {
	t.identity = t.identify(nil)
	w, record, hotKey := t.newWire(), new(writable.Record), ""
	return t.ReadGroups(func(*task.Groups) string { return hotKey }, func(groups *task.Groups) error {
		more := groups.NextKey()
		if !more {
			to = func(*writable.Record) error { return nil }
		}
		err := t.apply(&t.reducer, func(to sink) error {
			for ; more && !t.Stopped(); more = groups.NextKey() {
				for n := 1; groups.NextValue(); n++ {
					if w.decode(groups.Key, groups.Value, record); n == task.HotRecords {
						hotKey = failure.Quote(w.keyText(record))
					}
					if err := to(record); err != nil {
						return err
					}
				}
			}
			return groups.Err()
		}, to)
		if err != nil {
			err = failure.At(fmt.Sprintf("its input, of which it had been sent the first %d records", groups.Records), err)
		}
		return err
	})
}

func (t *run) writePart(last *step, from feed) error {
	options := task.PartOptions{CompressesItself: t.output == sequenceOutput}
	return t.WritePart(t.Stage.GetSinks()[0], options, func(out *output.Writer) error {
		w, records := format.NewTextWriter(out, t.settings), int64(0)
		if key, value, _ := last.types(); t.output == sequenceOutput {
			w = format.NewSequenceWriter(out, t.settings, key, value)
		}
		err := from(func(r *writable.Record) error {
			if records++; t.output == noOutput {
				return nil
			}
			if err := w.Append(r); err != nil {
				return failure.At(task.InWrite, err)
			}
			return nil
		})
		t.CountOutput(records)
		ranNothing := t.identity == nil // a job without input has no map on Hadoop
		if err == nil && (t.output == noOutput || t.Lazy && records == 0 || ranNothing) {
			return task.ErrNoPart
		}
		return cmp.Or(err, w.Close())
	})
}

func (t *run) shuffle() error {
	w, partition := t.newWire(), 0
	options := task.ShuffleOptions{Fold: t.combiner.kind != identity}
	if t.reducers > 1 {
		options.Partition = func([]byte, int) (int, error) { return partition, nil }
	}
	return t.WriteShuffle(t.Stage.GetSinks()[0], options, func(out *task.ShuffleWriter) error {
		write := func(p int, r *writable.Record) {
			partition = p
			key, value := w.encode(r)
			out.Write(key, len(key), value)
		}
		if options.Fold {
			return t.mapAndCombine(out, write)
		}
		return t.mapSplit(func(r *writable.Record) error { write(w.partition(r), r); return nil })
	})
}

// mapAndCombine sorts the mapper's output in a buffer of its own, for the combiner. What that gives
// is collected like any map's output, so it need be neither in order nor smaller.
func (t *run) mapAndCombine(out *task.ShuffleWriter, write func(partition int, r *writable.Record)) error {
	block := t.Memory.Alloc(min(out.FoldBytes, combineBytes))
	defer t.Memory.Free(block)
	w, buffer, sorted := t.newWire(), sortbuf.New(block, t.reducers), new(writable.Record)
	combine := func() (err error) {
		buffer.Sort()
		emitted := int64(0)
		for partition := 0; partition < t.reducers && err == nil; partition++ {
			cursor := buffer.Partition(partition)
			key, value, more := cursor.Next()
			if !more {
				continue
			}
			err = t.apply(&t.combiner, func(to sink) (err error) {
				for ; more && err == nil; key, value, more = cursor.Next() {
					w.decode(key, value, sorted)
					err = to(sorted)
				}
				return err
			}, func(r *writable.Record) error { emitted++; write(partition, r); return nil })
		}
		if err != nil {
			return failure.At("the combining of the mapper's output for "+t.InputFile, err)
		}
		out.Folded(int64(buffer.Len()), emitted)
		buffer.Reset()
		return nil
	}
	return t.mapSections(func(r *writable.Record) error {
		partition := w.partition(r)
		key, value := w.encode(r)
		if buffer.Add(partition, key, value) {
			return nil
		}
		if err := combine(); err != nil || buffer.Add(partition, key, value) {
			return err
		}
		write(partition, r) // too large for the buffer
		return nil
	}, combine)
}
