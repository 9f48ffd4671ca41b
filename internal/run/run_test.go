package run_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-mr/troupe/internal/run"
)

func write(t testing.TB, compression run.Compression, segments ...[]string) []byte {
	t.Helper()
	var file bytes.Buffer
	w := run.NewWriter(&file, make([]byte, run.WriterBytes), 2, compression)
	for _, keys := range segments {
		for _, key := range keys {
			w.Append([]byte(key), []byte("value"))
		}
		if err := w.EndSegment(); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(file []byte, partition int) (records []string, err error) {
	extents, err := run.ReadIndex(bytes.NewReader(file), int64(len(file)), partition)
	for _, e := range extents {
		r := run.NewReader(bytes.NewReader(file), e, make([]byte, e.ReaderBytes()))
		for r.Next() {
			records = append(records, strings.TrimSuffix(string(r.Key)+string(r.Value), "value"))
		}
		err = cmp.Or(err, r.Err())
	}
	return records, err
}

func TestRecordsOfAnySizeComeBackByPartition(t *testing.T) {
	var many []string
	for i := range 50_000 {
		many = append(many, fmt.Sprint(i))
	}
	for size := run.BlockBytes - 40; size < run.BlockBytes+4; size++ {
		many = append(many, strings.Repeat("x", size), "")
	}
	for _, compression := range []run.Compression{run.Plain, run.Snappy, run.Zstd} {
		file := write(t, compression, many, nil, []string{"second run"}, []string{"other"})
		for partition, want := range [][]string{append(slices.Clone(many), "second run"), {"other"}} {
			if got, err := read(file, partition); err != nil || !slices.Equal(got, want) {
				t.Errorf("compression %d, partition %d: got %d records, want %d; error %v", compression, partition, len(got), len(want), err)
			}
		}
	}
}

func TestEveryChangedOrMissingByteIsNoticed(t *testing.T) {
	for _, compression := range []run.Compression{run.Plain, run.Snappy, run.Zstd} {
		file := write(t, compression, slices.Repeat([]string{"again"}, 30), []string{"b"})
		noticed := func(damaged []byte) bool {
			_, first := read(damaged, 0)
			_, second := read(damaged, 1)
			return first != nil || second != nil
		}
		for at := range file {
			flipped := bytes.Clone(file)
			if flipped[at] ^= 0x10; !noticed(flipped) || !noticed(file[:at]) {
				t.Errorf("compression %d: damage at byte %d went unnoticed", compression, at)
			}
		}
	}
}

func TestAShortReadIsNotTheEnd(t *testing.T) {
	file := write(t, run.Plain, slices.Repeat([]string{"key"}, 20_000), nil)
	extents, err := run.ReadIndex(bytes.NewReader(file), int64(len(file)), 0)
	if err != nil {
		t.Fatal(err)
	}
	r := run.NewReader(bytes.NewReader(file[:2*run.BlockBytes]), extents[0], make([]byte, extents[0].ReaderBytes()))
	records := 0
	for r.Next() {
		records++
	}
	if r.Err() == nil {
		t.Errorf("no error after %d of 20000 records", records)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(write(f, run.Snappy, slices.Repeat([]string{"again"}, 30), []string{"b"}))
	f.Fuzz(func(t *testing.T, file []byte) {
		if records, err := read(file, 0); err == nil && len(records) > len(file)*run.BlockBytes {
			t.Errorf("%d records from %d bytes", len(records), len(file))
		}
	})
}
