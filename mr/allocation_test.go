package mr_test

import (
	"bytes"
	"fmt"
	"runtime"
	"testing"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/mr"
	"github.com/troupe-mr/troupe/mr/mrtest"
)

type visit struct {
	Host string
	Path []byte
	Time int64
	Cost float64
}

// Each plan takes every record through a different part of the record path.
var recordPaths = map[string]func(lines mr.Data[int64, []byte], out string){
	"fold": func(lines mr.Data[int64, []byte], out string) {
		mr.Map(lines, func(_ int64, line []byte, out *mr.Out[[]byte, int64]) error {
			for word := range mr.Words(line) {
				out.Count("Test", "Words", 1)
				out.Emit(word, 1)
			}
			return nil
		}).Fold(mr.Sum).WriteText(out)
	},
	"structs, combiner and records": func(lines mr.Data[int64, []byte], out string) {
		mr.Map(lines, func(offset int64, line []byte, out *mr.Out[visit, float64]) error {
			out.Emit(visit{"host", line, offset, 0.5}, 1)
			return nil
		}).Combine(func(key visit, values *mr.Values[float64], out *mr.Out[visit, float64]) error {
			for value := range values.All() {
				out.Emit(key, value)
			}
			return nil
		}).WriteRecords(out)
	},
	"join with sorted values": func(lines mr.Data[int64, []byte], out string) {
		mr.Join(lines, lines.SortValues(), func(offset int64, held [][]byte, streamed *mr.Values[[]byte], out *mr.Out[int64, visit]) error {
			for line := range streamed.All() {
				out.Emit(offset, visit{Path: bytes.TrimPrefix(line, held[0]), Cost: 0.25})
			}
			return nil
		}).WriteText(out)
	},
}

// A job's fixed costs cancel out between a small run and a large one. What is left comes
// once a buffer, so it must be far less than one allocation a record.
func TestTheRecordPathDoesNotAllocate(t *testing.T) {
	const few, many = 1000, 101_000
	for name, plan := range recordPaths {
		allocations := func(records int) int {
			lines := make([]string, records)
			for i := range lines {
				lines[i] = fmt.Sprint("a-rather-long-word-", i, " and ", i)
			}
			in, out := mrtest.File(t, lines...), t.TempDir()+"/out"
			// With one slot both runs start the same number of actor systems.
			c, err := client.Open(t.Context(), client.Options{
				Home: t.TempDir(), LocalDir: t.TempDir(), Slots: 1, InProcess: true, MemoryBytes: 64 << 20, Properties: map[string]string{"io.sort.mb": "4"},
			})
			check(t, err)
			defer c.Close()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err = c.Run(t.Context(), client.Request{Job: mr.Define("Allocations", func(p *mr.Plan) { plan(mr.Lines(p, in), out) })})
			runtime.ReadMemStats(&after)
			check(t, err)
			return int(after.Mallocs - before.Mallocs)
		}
		allocations(few) // packages set themselves up on first use
		if each := float64(allocations(many)-allocations(few)) / (many - few); each > 0.01 {
			t.Errorf("%s: %.3f allocations a record", name, each)
		}
	}
}
