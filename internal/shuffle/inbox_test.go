package shuffle_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/merge"
	"github.com/troupe-mr/troupe/internal/run"
	"github.com/troupe-mr/troupe/internal/shuffle"
	"github.com/troupe-mr/troupe/messages"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// mapOutput writes two runs, each with one value under the same key.
func mapOutput(t *testing.T, dir string, producer int32, valueBytes int) *messages.MapOutput {
	t.Helper()
	output := &messages.MapOutput{Producer: producer, Attempt: &messages.AttemptID{Task: producer}}
	check(t, os.MkdirAll(shuffle.Dir(dir, 0), 0o700))
	file, err := os.Create(shuffle.Path(dir, output))
	check(t, err)
	w := run.NewWriter(file, make([]byte, run.WriterBytes), 1, run.Plain)
	for i := range int32(2) {
		w.Append([]byte("key"), fmt.Appendf(nil, "%03d%*s", 2*producer+i, valueBytes, ""))
		check(t, w.EndSegment())
	}
	check(t, cmp.Or(w.Close(), file.Close()))
	return output
}

func TestValuesKeepTheirOrderOnEveryPath(t *testing.T) {
	dir := t.TempDir()
	const maps = 60
	cutShort := true
	source := func(ctx context.Context, output *messages.MapOutput, partition int) (*shuffle.Partition, error) {
		p, err := shuffle.Local(dir)(ctx, output, partition)
		if p.InPlace = output.GetProducer()%2 == 0; cutShort {
			p.InPlace, p.Reader = false, io.LimitReader(p.Reader, p.Extents[0].Size+1)
		}
		return p, err
	}
	settings, err := config.Properties{}.Settings()
	check(t, err)
	scratch := t.TempDir()
	inbox := shuffle.NewInbox(source, 0, &merge.Merger{Factor: 3, Dir: scratch}, settings, 200_000)

	for _, producer := range rand.New(rand.NewPCG(1, 1)).Perm(maps) {
		output := mapOutput(t, dir, int32(producer), []int{2000, 2000, 70_000}[producer%3])
		if cutShort = true; inbox.Fetch(t.Context(), output) == nil {
			t.Fatal("a transfer that was cut short passed for a whole one")
		}
		cutShort = false
		check(t, inbox.Fetch(t.Context(), output))
		for _, m := range []shuffle.Merge{inbox.InMemory(), inbox.OnDisk()} {
			if m.Due() {
				check(t, m.Run(t.Context()))
			}
		}
	}
	stream, err := inbox.Open(t.Context())
	check(t, err)
	var got []string
	for _, value, ok := stream.Next(); ok; _, value, ok = stream.Next() {
		got = append(got, string(value[:3]))
	}
	check(t, cmp.Or(stream.Err(), stream.Close()))

	if len(slices.Compact(got)) != 2*maps || !slices.IsSorted(got) {
		t.Errorf("the values came as %v", got)
	}
	for _, name := range []counters.Name{counters.ReadInPlace, counters.CopiedToMemory, counters.CopiedToDisk, counters.InMemoryMerges, counters.OnDiskMerges} {
		if *inbox.Counters().Cell(name) == 0 {
			t.Errorf("%s is zero", name.Name)
		}
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("files left: %v", left)
	}
}
