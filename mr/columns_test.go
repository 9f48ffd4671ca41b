package mr_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/troupe-mr/troupe/mr"
)

func FuzzColumns(f *testing.F) {
	for length := range 100 {
		f.Add(bytes.Repeat([]byte("ab\t\x89\t\tcdefg"), 10)[:length], byte('\t'), uint8(length%40))
	}
	f.Add([]byte("a\x00b"), byte(0), uint8(9))
	f.Fuzz(func(t *testing.T, line []byte, separator byte, n uint8) {
		want, got := bytes.Split(append(line, separator), []byte{separator}), make([][]byte, n)
		want = want[:min(len(want)-1, int(n))]
		if got = got[:mr.Columns(line, separator, got)]; !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
