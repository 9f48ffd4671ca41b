package mr_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/troupe-mr/troupe/mr"
	"github.com/troupe-mr/troupe/mr/mrtest"
)

// An example stands in for the *testing.T that a test would pass to package mrtest.
type example struct{ dir string }

func newExample() example { return example{os.TempDir()}.nested() }

func (e example) nested() example {
	dir, err := os.MkdirTemp(e.dir, "example-")
	if err != nil {
		log.Fatal(err)
	}
	return example{dir}
}

func (example) Helper()                  {}
func (example) Fatal(args ...any)        { log.Fatal(args...) }
func (example) Context() context.Context { return context.Background() }
func (e example) TempDir() string        { return e.nested().dir }

// show runs a plan on some lines, with one reducer, and prints the records that it gives.
func show[K, V any](build func(p *mr.Plan, lines mr.Data[int64, []byte]) mr.Data[K, V], lines ...string) {
	e := newExample()
	defer os.RemoveAll(e.dir)
	in := mrtest.File(e, lines...)
	result := mrtest.Collect(e, func(p *mr.Plan) mr.Data[K, V] { return build(p, mr.Lines(p, in)) }, mrtest.Properties{"mapreduce.job.reduces": "1"})
	for _, pair := range result.Pairs {
		fmt.Println(pair.Key, pair.Value)
	}
}

// pairs cuts each line at its first space.
func pairs(_ int64, line []byte, out *mr.Out[string, string]) error {
	key, value, _ := strings.Cut(string(line), " ")
	out.Emit(key, value)
	return nil
}

func ExampleMain() {
	mr.Main(mr.Define("Copy", func(p *mr.Plan) {
		mr.Map(mr.Lines(p, p.Arg("in")), pairs).WriteText(p.Arg("out"))
	}))
}

func ExampleData_Fold() {
	show(func(_ *mr.Plan, lines mr.Data[int64, []byte]) mr.Data[string, int] {
		words := mr.Map(lines, func(_ int64, line []byte, out *mr.Out[string, int]) error {
			for word := range mr.Words(line) {
				out.Emit(string(word), 1)
			}
			return nil
		})
		return words.Fold(mr.Sum)
	}, "to be or", "not to be")
	// Output:
	// be 2
	// not 1
	// or 1
	// to 2
}

func ExampleReduce() {
	show(func(_ *mr.Plan, lines mr.Data[int64, []byte]) mr.Data[string, string] {
		return mr.Reduce(mr.Map(lines, pairs), func(user string, pages *mr.Values[string], out *mr.Out[string, string]) error {
			path := "start"
			for page := range pages.All() { // in input order
				path += " > " + page
			}
			out.Emit(user, path)
			return nil
		})
	}, "u2 home", "u1 search", "u2 cart", "u1 home")
	// Output:
	// u1 start > search > home
	// u2 start > home > cart
}

func ExampleData_SortValues() {
	show(func(_ *mr.Plan, lines mr.Data[int64, []byte]) mr.Data[string, string] {
		return mr.Reduce(mr.Map(lines, pairs).SortValues(), func(user string, days *mr.Values[string], out *mr.Out[string, string]) error {
			first, _ := days.Next()
			out.Emit(user, first)
			return nil
		})
	}, "u1 2024-05-01", "u1 2023-12-31", "u2 2024-01-01")
	// Output:
	// u1 2023-12-31
	// u2 2024-01-01
}

func ExampleData_SortKeys() {
	show(func(_ *mr.Plan, lines mr.Data[int64, []byte]) mr.Data[mr.Desc[int], string] {
		return mr.Map(lines, func(_ int64, line []byte, out *mr.Out[mr.Desc[int], string]) error {
			out.Emit(mr.Desc[int]{Of: len(line)}, string(line))
			return nil
		}).SortKeys()
	}, "short", "the longest", "middling")
	// Output:
	// {11} the longest
	// {8} middling
	// {5} short
}

func ExampleJoin() {
	show(func(_ *mr.Plan, lines mr.Data[int64, []byte]) mr.Data[string, string] {
		table := func(name string) mr.Data[string, string] {
			return mr.Map(lines, func(offset int64, line []byte, out *mr.Out[string, string]) error {
				if row, ok := bytes.CutPrefix(line, []byte(name)); ok {
					return pairs(offset, row, out)
				}
				return nil
			})
		}
		return mr.Join(table("city: "), table("order: "), func(_ string, cities []string, items *mr.Values[string], out *mr.Out[string, string]) error {
			city := "unknown"
			if len(cities) > 0 {
				city = cities[0]
			}
			for item := range items.All() {
				out.Emit(item, city)
			}
			return nil
		})
	}, "order: u1 tea", "city: u1 Oslo", "order: u2 jam")
	// Output:
	// tea Oslo
	// jam unknown
}

func ExampleMapSplit() {
	show(func(_ *mr.Plan, lines mr.Data[int64, []byte]) mr.Data[string, int] {
		return mr.MapSplit(lines, func(in *mr.Records[int64, []byte], out *mr.Out[string, int]) error {
			longest := 0
			for _, line := range in.All() {
				longest = max(longest, len(line))
			}
			out.Emit("longest", longest) // once a task
			return nil
		}).Fold(mr.Max)
	}, "short", "the longest", "middling")
	// Output: longest 11
}

func ExampleBroadcast() {
	e := newExample()
	defer os.RemoveAll(e.dir)
	stopList := mrtest.File(e, "the", "a")

	show(func(p *mr.Plan, lines mr.Data[int64, []byte]) mr.Data[string, bool] {
		stop := mr.Broadcast(p, stopList, func(r io.Reader) (map[string]bool, error) {
			text, err := io.ReadAll(r)
			words := map[string]bool{}
			for word := range mr.Words(text) {
				words[string(word)] = true
			}
			return words, err
		})
		return mr.Map(lines, func(_ int64, word []byte, out *mr.Out[string, bool]) error {
			out.Emit(string(word), stop.Get()[string(word)])
			return nil
		})
	}, "the", "play")
	// Output:
	// the true
	// play false
}

func ExampleParam() {
	show(func(p *mr.Plan, lines mr.Data[int64, []byte]) mr.Data[string, bool] {
		submitter := mr.Param(p, "submitter", os.Getpid) // the same in every task, wherever it runs
		return mr.Map(lines, func(_ int64, line []byte, out *mr.Out[string, bool]) error {
			out.Emit(string(line), submitter > 0)
			return nil
		})
	}, "known")
	// Output: known true
}
