package sample_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/troupe-mr/troupe/internal/sample"
	"github.com/troupe-mr/troupe/internal/seeded"
	"github.com/troupe-mr/troupe/messages"
)

func TestPartitionCountsTheBoundariesReached(t *testing.T) {
	keys := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 1}), 0, 10)
	seeded.Check(t, 1000, func(t *rapid.T) {
		boundaries, key := rapid.SliceOf(keys).Draw(t, "boundaries"), keys.Draw(t, "key")
		slices.SortFunc(boundaries, bytes.Compare)
		want := len(slices.DeleteFunc(slices.Clone(boundaries), func(b []byte) bool { return bytes.Compare(b, key) > 0 }))
		if got := sample.NewRanges(&messages.Boundaries{Keys: boundaries}).Partition(key); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
}

func TestRangesAreEvenThoughTasksAreNot(t *testing.T) {
	const records, partitions = 100_000, 8
	key := func(i int) []byte { return fmt.Appendf(nil, "https://example.org/%06d", i) }
	var small, large sample.Sampler
	for i := range records {
		if i < records/10 {
			small.Add(key(i))
		} else {
			large.Add(key(i))
		}
	}
	ranges := sample.NewRanges(sample.Boundaries([]*messages.Sample{small.Sample(512), large.Sample(512)}, partitions))
	sizes := make([]int, partitions)
	for i := range records {
		sizes[ranges.Partition(key(i))]++
	}
	if slices.Max(sizes) > records/partitions*105/100 {
		t.Errorf("the partitions hold %v", sizes)
	}
}
