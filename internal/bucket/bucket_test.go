package bucket_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/troupe-mr/troupe/internal/bucket"
	"github.com/troupe-mr/troupe/internal/collect"
	"github.com/troupe-mr/troupe/internal/merge"
	"github.com/troupe-mr/troupe/internal/run"
	"github.com/troupe-mr/troupe/internal/seeded"
	"github.com/troupe-mr/troupe/messages"
)

type record struct {
	partition  int
	key, value string
}

// drawRecords gives a map its own kind of keys, which the ranges that another has proposed may not suit.
func drawRecords(t *rapid.T, partitions int) []record {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	stem := strings.Repeat("\x00", rapid.SampledFrom([]int{0, 6, 120, 300}).Draw(t, "stem"))
	alphabet, length := rapid.SampledFrom([]int{2, 10, 256}).Draw(t, "alphabet"), rapid.SampledFrom([]int{1, 4, 20}).Draw(t, "length")
	hot, large := rapid.Bool().Draw(t, "hot"), rapid.Bool().Draw(t, "large")
	records := make([]record, rapid.SampledFrom([]int{3000, 20_000, 40, 0}).Draw(t, "records"))
	for i := range records {
		key, value := []byte(stem), fmt.Sprint(i)
		for n := random.IntN(length + 1); n > 0; n-- {
			key = append(key, byte(random.IntN(alphabet)))
		}
		if hot && random.IntN(2) == 0 {
			key = []byte(stem + "\x01")
		}
		if large && random.IntN(2000) == 0 {
			value = strings.Repeat("v", random.IntN(200_000))
		}
		records[i] = record{len(key) % partitions, string(key), value}
	}
	return records
}

func TestBucketsGiveAStableSort(t *testing.T) {
	newDir, packed := t.TempDir, 0
	seeded.Check(t, 60, func(t *rapid.T) {
		check := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		dir, partitions := newDir(), rapid.IntRange(1, 3).Draw(t, "partitions")
		newMerger := func(bufferBytes int) *merge.Merger {
			return &merge.Merger{Factor: 4, BufferBytes: bufferBytes, Dir: dir}
		}
		var agreed *messages.Buckets
		config := bucket.PackerConfig{
			Shuffle: &messages.Shuffle{Partitions: int32(partitions)}, Ranges: rapid.SampledFrom([]int{1, 7, 64}).Draw(t, "ranges"), SampleBytes: 64 << 10,
			Agree: func(proposal *messages.Buckets) (*messages.Buckets, error) {
				agreed = cmp.Or(agreed, proposal)
				return agreed, nil
			},
		}
		var want, got []record
		segments := make([][]merge.Segment, partitions)
		for producer := range 2 {
			collector, err := collect.New(collect.Config{Partitions: partitions, BufferBytes: 400_000, Merger: newMerger(1 << 20)})
			check(err)
			packer, records := bucket.NewPacker(config, collector), drawRecords(t, partitions)
			for _, r := range records {
				check(packer.Add(r.partition, []byte(r.key), []byte(r.value)))
			}
			check(packer.Flush())
			path := filepath.Join(dir, fmt.Sprint(producer))
			size, err := collector.Finish(t.Context(), path)
			check(cmp.Or(err, collector.Close()))
			file, err := os.ReadFile(path)
			check(err)
			for partition := range partitions {
				extents, err := run.ReadIndex(bytes.NewReader(file), size, partition)
				for check(err); len(extents) > 0; extents = extents[1:] {
					segments[partition] = append(segments[partition], merge.Segment{Extent: extents[0], Path: path, Origin: uint64(len(segments[partition]))})
				}
			}
			want = append(want, records...)
		}

		// In the less memory, most buckets must be spilled.
		memory := rapid.SampledFrom([]int{300_000, 12 << 20}).Draw(t, "memory")
		for partition := range partitions {
			stream, err := newMerger(0).Open(segments[partition])
			check(err)
			var sorted run.Iterator = stream
			if agreed.GetUsed() {
				sorted, packed = bucket.NewUnpacker(t.Context(), stream, newMerger(memory)), packed+1
			}
			for key, value, ok := sorted.Next(); ok; key, value, ok = sorted.Next() {
				got = append(got, record{partition, string(key), string(value)})
			}
			check(cmp.Or(sorted.Err(), stream.Close()))
		}
		slices.SortStableFunc(want, func(a, b record) int { return cmp.Or(a.partition-b.partition, cmp.Compare(a.key, b.key)) })
		if !slices.Equal(got, want) {
			t.Fatalf("%d records came back as %d, or out of order", len(want), len(got))
		}
		if left, _ := os.ReadDir(dir); len(left) != 2 {
			t.Fatalf("files left: %v", left)
		}
	})
	if packed == 0 {
		t.Error("no shuffle was packed")
	}
}
