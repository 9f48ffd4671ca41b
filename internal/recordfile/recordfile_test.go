package recordfile_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/troupe-mr/troupe/internal/recordfile"
	"github.com/troupe-mr/troupe/internal/run"
)

func TestEverySplitSizeGivesTheSameRecords(t *testing.T) {
	var file bytes.Buffer
	w, err := recordfile.NewWriter(&file, make([]byte, run.WriterBytes), "schema", run.Plain)
	var want []string
	for i := 0; i < 3000 && err == nil; i++ {
		want = append(want, fmt.Sprint(i))
		err = w.Append([]byte(want[i]), make([]byte, 100+i%1000/999*run.BlockBytes))
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	whole := recordfile.Range{File: bytes.NewReader(file.Bytes()), Size: int64(file.Len())}
	for _, size := range []int64{1000, run.BlockBytes, whole.Size} {
		var got []string
		for part := whole; part.End < whole.Size; {
			part.Start, part.End = part.End, part.End+size
			if err := part.Read("schema", func(_ int64, key, _ []byte) error { got = append(got, string(key)); return nil }); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("splits of %d: got %d records, want %d in order", size, len(got), len(want))
		}
	}
	if err := whole.Read("other", nil); err == nil || !strings.Contains(err.Error(), "holds records of (schema), not (other)") {
		t.Errorf("with another schema: %v", err)
	}
}
