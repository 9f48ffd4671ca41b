package mr_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/seeded"
	"github.com/troupe-mr/troupe/mr"
	"github.com/troupe-mr/troupe/mr/mrtest"
)

// A scenario is a job, and the same job done naively on "key value" rows in memory.
type scenario struct {
	name    string
	plan    func(rows mr.Data[string, int]) mr.Data[string, string]
	naive   func(values []int) string
	ordered bool // across part files
}

func list(key string, values *mr.Values[int], out *mr.Out[string, string]) error {
	out.Emit(key, fmt.Sprint(slices.Collect(values.All())))
	return nil
}

func pass(key string, values *mr.Values[int], out *mr.Out[string, int]) error {
	for v := range values.All() {
		out.Emit(key, v)
	}
	return nil
}

func asText(rows mr.Data[string, int]) mr.Data[string, string] {
	return mr.Map(rows, func(k string, v int, out *mr.Out[string, string]) error { out.Emit(k, fmt.Sprint(v, ";")); return nil })
}

func concatenate(key string, values *mr.Values[string], out *mr.Out[string, string]) error {
	out.Emit(key, strings.Join(slices.Collect(values.All()), ""))
	return nil
}

func joined(values []int) string {
	var text strings.Builder
	for _, v := range values {
		fmt.Fprint(&text, v, ";")
	}
	return text.String()
}

func keep(rows mr.Data[string, int], wanted func(int) bool) mr.Data[string, int] {
	return mr.Map(rows, func(k string, v int, out *mr.Out[string, int]) error {
		if wanted(v) {
			out.Emit(k, v)
		}
		return nil
	})
}

func odd(v int) bool  { return v%2 != 0 }
func even(v int) bool { return v%2 == 0 }

func without(values []int, unwanted func(int) bool) []int {
	return slices.DeleteFunc(slices.Clone(values), unwanted)
}

type ends struct{ First, Last, Sum int }

var scenarios = []scenario{
	{"reduce", func(rows mr.Data[string, int]) mr.Data[string, string] { return mr.Reduce(rows, list) },
		func(values []int) string { return fmt.Sprint(values) }, false},
	{"sorted keys and values", func(rows mr.Data[string, int]) mr.Data[string, string] {
		return mr.Reduce(rows.SortKeys().SortValues(), list)
	},
		func(values []int) string { return fmt.Sprint(slices.Sorted(slices.Values(values))) }, true},
	{"combiner", func(rows mr.Data[string, int]) mr.Data[string, string] {
		return mr.Reduce(asText(rows).Combine(concatenate), concatenate)
	},
		joined, false},
	{"fold of strings, then a second shuffle", func(rows mr.Data[string, int]) mr.Data[string, string] {
		return asText(rows).Fold(func(a, b string) string { return a + b }).SortKeys()
	}, joined, true},
	{"fold in a table", func(rows mr.Data[string, int]) mr.Data[string, string] {
		each := mr.Map(rows, func(k string, v int, out *mr.Out[string, ends]) error { out.Emit(k, ends{v, v, v}); return nil })
		folded := each.PartitionBy(func(k string, n int) int { return len(k) % n }).Fold(func(a, b ends) ends { return ends{a.First, b.Last, a.Sum + b.Sum} })
		return mr.Map(folded, func(k string, v ends, out *mr.Out[string, string]) error { out.Emit(k, fmt.Sprint(v)); return nil })
	}, func(values []int) string {
		sum := 0
		for _, v := range values {
			sum += v
		}
		return fmt.Sprint(ends{values[0], values[len(values)-1], sum})
	}, false},
	{"union", func(rows mr.Data[string, int]) mr.Data[string, string] {
		return mr.Reduce(mr.Union(keep(rows, odd), keep(rows, even)), list)
	},
		func(values []int) string { return fmt.Sprint(append(without(values, even), without(values, odd)...)) }, false},
	{"join", func(rows mr.Data[string, int]) mr.Data[string, string] {
		return mr.Join(keep(rows, odd).SortKeys(), keep(rows, even).SortValues(), func(k string, held []int, streamed *mr.Values[int], out *mr.Out[string, string]) error {
			out.Emit(k, fmt.Sprint(held, slices.Collect(streamed.All())))
			return nil
		})
	}, func(values []int) string {
		return fmt.Sprint(without(values, even), slices.Sorted(slices.Values(without(values, odd))))
	}, true},
	{"join in input order", func(rows mr.Data[string, int]) mr.Data[string, string] {
		streamed := keep(rows, even)
		return mr.Join(mr.Reduce(keep(rows, odd), pass), streamed, func(k string, held []int, streamed *mr.Values[int], out *mr.Out[string, string]) error {
			out.Emit(k, fmt.Sprint(held, slices.Collect(streamed.All())))
			return nil
		})
	}, func(values []int) string { return fmt.Sprint(without(values, even), without(values, odd)) }, false},
}

func parseRows(p *mr.Plan, path string) mr.Data[string, int] {
	return mr.Map(mr.Lines(p, path), func(_ int64, line []byte, out *mr.Out[string, int]) error {
		key, value, _ := bytes.Cut(line, []byte(" "))
		n, err := strconv.Atoi(string(value))
		out.Emit(string(key), n)
		return err
	})
}

// drawInput writes rows to several files, and returns each key's values in input order.
func drawInput(t *rapid.T, dir string) map[string][]int {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	keys, stem := rapid.SampledFrom([]int{1, 20, 3000}).Draw(t, "keys"), rapid.SampledFrom([]string{"", "a/long/shared\x00stem/"}).Draw(t, "stem")
	groups := map[string][]int{}
	for file := range rapid.IntRange(1, 4).Draw(t, "files") {
		var text []byte
		for range random.IntN(1500) {
			key, value := stem+strconv.Itoa(random.IntN(keys))[1:], random.IntN(2000)-1000
			groups[key], text = append(groups[key], value), fmt.Appendf(text, "%s %d\n", key, value)
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(file)), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return groups
}

func drawTuning(t *rapid.T) client.Options {
	one := func(name string, values ...string) string { return rapid.SampledFrom(values).Draw(t, name) }
	return client.Options{
		InProcess: true, Slots: rapid.IntRange(1, 3).Draw(t, "slots"), MemoryBytes: rapid.SampledFrom([]int64{48 << 20, 200 << 20}).Draw(t, "memory"),
		Properties: map[string]string{
			"mapred.max.split.size":                   one("split", "1G", "3001", "20000"),
			"io.sort.mb":                              one("sort buffer", "0.004", "0.03", "1"),
			"troupe.shuffle.bucket.size":              one("bucket", "400", "100", "0"),
			"io.sort.factor":                          one("fan-in", "2", "3", "128"),
			"min.num.spills.for.combine":              one("spills to combine", "3", "1000"),
			"mapred.compress.map.output":              one("compress", "false", "true"),
			"mapred.map.output.compression.codec":     one("codec", "snappy", "zstd"),
			"mapred.job.shuffle.input.buffer.percent": one("shuffle buffer", "0.7", "0", "0.002"),
			"mapred.inmem.merge.threshold":            one("in-memory threshold", "1000", "2"),
			"troupe.test.fail.first.attempt":          one("retry", "false", "true"),
			"troupe.test.scribble":                    one("scribble", "false", "true"),
		},
	}
}

func TestTheEngineGivesWhatANaiveMapReduceDoes(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(outer *testing.T) {
			seeded.Check(outer, 6, func(t *rapid.T) {
				in, reducers := outer.TempDir(), rapid.IntRange(1, 5).Draw(t, "reducers")
				groups := drawInput(t, in)
				var want []string
				for _, key := range slices.Sorted(maps.Keys(groups)) {
					want = append(want, key+"\t"+s.naive(groups[key]))
				}
				job := mr.Define("Property", func(p *mr.Plan) { s.plan(parseRows(p, in)).WriteText(p.Arg("out")) })
				out := runTuned(t, outer.TempDir(), job, reducers)
				got := mrtest.Lines(outer, out)
				if !s.ordered {
					slices.Sort(got)
				}
				if !slices.Equal(got, want) {
					t.Fatalf("got %d lines, want %d:\n%.300q\n%.300q", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
				}
				if !maps.Equal(files(t, out), files(t, runTuned(t, outer.TempDir(), job, reducers))) {
					t.Fatal("two tunings gave different part files")
				}
			})
		})
	}
}

func runTuned(t *rapid.T, dir string, job *mr.Job, reducers int) (out string) {
	options := drawTuning(t)
	options.Home, options.LocalDir, out = filepath.Join(dir, "home"), dir, filepath.Join(dir, "out")
	c, err := client.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	_, err = c.Run(t.Context(), client.Request{Job: job, Args: []string{out}, Reducers: reducers})
	if err := cmp.Or(err, c.Close()); err != nil {
		t.Fatal(err)
	}
	return out
}

func files(t rapid.TB, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	contents := map[string]string{}
	for _, entry := range entries {
		content, readErr := os.ReadFile(filepath.Join(dir, entry.Name()))
		contents[entry.Name()], err = string(content), cmp.Or(err, readErr)
	}
	if err != nil {
		t.Fatal(err)
	}
	return contents
}
