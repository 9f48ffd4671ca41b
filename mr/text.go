package mr

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/troupe-mr/troupe/internal/codec"
	"github.com/troupe-mr/troupe/internal/output"
	"github.com/troupe-mr/troupe/internal/task"
)

// Lines reads text. The key is the line's offset in its file, and the value is the line without its end.
//
// Small files are packed into few tasks, as by Hadoop's CombineTextInputFormat.
// Each path is a file, a directory, a glob, or several of those with commas between. Directories
// are read to any depth, without the names that start with _ or a dot. Lines end with LF, CRLF or
// CR, or with textinputformat.record.delimiter if that is set, and may hold any bytes. A UTF-8
// byte-order mark is dropped. Files that end in .gz, .zst, .bz2, .deflate, .snappy or .lz4 are decompressed.
//
// A name for which [Plan.IsTable] holds gives that table's rows, with TABs between the columns and nothing for NULL.
func Lines(p *Plan, paths ...string) Data[int64, []byte] {
	if !slices.ContainsFunc(paths, p.IsTable) {
		return fileLines(p, paths...)
	}
	var all []Data[int64, []byte]
	for _, path := range paths {
		if p.IsTable(path) {
			all = append(all, tableLines(p, path))
		} else {
			all = append(all, fileLines(p, path))
		}
	}
	return Union(all[0], all[1:]...)
}

func fileLines(p *Plan, paths ...string) Data[int64, []byte] {
	return newInput(p, "Lines", paths, task.LineOptions(p.settings).Splittable(), (*task.Attempt).ReadLines)
}

// NLines is [Lines] with a task for every n lines: for a short input of which each line is much work.
// The client reads the input once to find them.
func NLines(p *Plan, n int, paths ...string) Data[int64, []byte] {
	if n < 1 {
		p.Fail(fmt.Errorf("NLines is given %d lines a task; want at least 1", n))
	}
	p.note("NLines", fmt.Sprint(n))
	d := fileLines(p, paths...)
	d.nodes[0].stage.GetInput().LinesPerSplit = int64(n)
	return d
}

// WriteText writes a directory of part files, with a line for each record: the key, then the
// value, with a TAB between columns. A struct has a column for each field, so [None] has none.
// Slices and maps are joined with commas, and a type with a MarshalText or String method uses it.
// Nothing is quoted; for data that may hold TABs or line ends, use [Data.WriteRecords].
//
// A name for which [Plan.IsTable] holds has the columns go to that table's, in order.
func (d Data[K, V]) WriteText(path string) {
	if d.plan.IsTable(path) {
		d.writeTable(path, false)
		return
	}
	separator := d.plan.settings.Separator
	newPrinters := func() (*codec.Printer[K], *codec.Printer[V], error) {
		keys, keyErr := codec.NewPrinter[K](separator)
		values, valueErr := codec.NewPrinter[V](separator)
		return keys, values, cmp.Or(keyErr, valueErr)
	}
	if _, _, err := newPrinters(); err != nil {
		d.plan.Fail(fmt.Errorf("WriteText: %w", err))
	}
	d.write("WriteText", path, task.PartOptions{}, func(a *task.Attempt, w *output.Writer, from feed[K, V]) error {
		keys, values, err := newPrinters()
		if err != nil {
			return err
		}
		between := separator
		if keys.Columns() == 0 || values.Columns() == 0 {
			between = ""
		}
		records := int64(0)
		defer func() { a.CountOutput(records) }()
		return from(func(k K, v V) {
			records++
			w.Buffer = append(values.Append(codec.AppendSeparator(keys.Append(w.Buffer, k), between), v), '\n')
			if err := w.Appended(); err != nil {
				abortWrite(a, err)
			}
		})
	})
}
