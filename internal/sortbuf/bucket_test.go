package sortbuf_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/troupe-mr/troupe/internal/run"
	"github.com/troupe-mr/troupe/internal/sortbuf"
)

func TestALongSharedPrefixTakesNoStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	buffer, shared := sortbuf.New(make([]byte, 8<<20), 1), bytes.Repeat([]byte("x"), 2<<20)
	for _, last := range []byte("cab") {
		buffer.Add(0, append(shared, last), nil)
	}
	buffer.Sort()
	var order []byte
	for cursor := buffer.Partition(0); len(order) < 3; {
		key, _, _ := cursor.Next()
		order = append(order, key[len(shared)])
	}
	if string(order) != "abc" {
		t.Errorf("got %s", order)
	}
}

// BenchmarkBuckets sorts narrow ranges of keys, as a reducer does. TestSortSpillAndMerge of package collect checks the order.
func BenchmarkBuckets(b *testing.B) {
	const records, perBucket = 1 << 20, 1 << 13
	r := rand.New(rand.NewPCG(1, 1))
	ip := func() string {
		n := r.Uint32N(records/6) * 2654435761
		return fmt.Sprintf("%d.%d.%d.%d", n>>24, byte(n>>16), byte(n>>8), byte(n))
	}
	for name, draw := range map[string]func() string{
		"urls": func() string {
			n := r.Uint32N(records / 6)
			return fmt.Sprintf("https://site%d.example/p/%x", n%400, n*2246822519)
		},
		"addresses": ip,
		"times": func() string {
			return ip() + "\x00\x01\xfb\x65\x54" + string([]byte{byte(r.IntN(80)), byte(r.Uint32())})
		},
		"random": func() string {
			return fmt.Sprintf("%c%c%c%c%c%090d", 33+r.IntN(94), 33+r.IntN(94), 33+r.IntN(94), 33+r.IntN(94), 33+r.IntN(94), 0)
		},
	} {
		b.Run(name, func(b *testing.B) {
			keys := make([][]byte, records)
			for i := range keys {
				keys[i] = []byte(draw())
			}
			slices.SortFunc(keys, bytes.Compare)
			var buckets [][]byte
			for bucket := range slices.Chunk(keys, perBucket) {
				var encoded []byte
				for _, i := range r.Perm(len(bucket)) {
					encoded = run.AppendRecord(encoded, bucket[i], []byte("some value"))
				}
				buckets = append(buckets, encoded)
			}
			buffer := sortbuf.NewBucket(make([]byte, 64<<20))
			for b.Loop() {
				for _, bucket := range buckets {
					buffer.Reset()
					buffer.Add(bucket)
					buffer.Sort()
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*records), "ns/record")
		})
	}
}
