package mr_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/troupe-mr/troupe/mr"
	"github.com/troupe-mr/troupe/mr/mrtest"
)

type words = mr.Data[string, int]

func mapWith(f func(word string, out *mr.Out[string, int]) error) func(words) words {
	return func(in words) words {
		return mr.Map(in, func(word string, _ int, out *mr.Out[string, int]) error {
			if word == "bad" {
				return f(word, out)
			}
			return nil
		})
	}
}

func wantFailure(t *testing.T, build func(p *mr.Plan) words, properties mrtest.Properties, wants ...string) {
	t.Helper()
	dir := t.TempDir()
	_, err := mrtest.Run(t, mr.Define("Fails", func(p *mr.Plan) { build(p).WriteText(dir + "/out") }), nil,
		mrtest.Properties{"troupe.test.fail.first.attempt": "false"}, properties)
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error()+"$", want) {
			t.Errorf("want an error with %q, got: %v", want, err)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left beside the output: %v", left)
	}
}

func TestFailuresOfUserCode(t *testing.T) {
	in := mrtest.File(t, "good", "very bad", "good")
	record := "at " + in + `, offset 5, record "very bad"`
	refuse := func(word string, _ *mr.Values[int], _ *mr.Out[string, int]) error {
		return map[string]error{"bad": errors.New("refused")}[word]
	}
	for name, c := range map[string]struct {
		apply func(words) words
		wants []string
	}{
		"error in a map": {mapWith(func(string, *mr.Out[string, int]) error { return errors.New("refused") }), []string{"refused\n  " + record, "after 4 attempts$"}},
		"panic in a map": {mapWith(func(word string, _ *mr.Out[string, int]) error { return fmt.Errorf("%c", word[len(word)]) }),
			[]string{"panic: runtime error: index out of range", record, "mr/errors_test.go:"}},
		"error in a reduce":   {func(in words) words { return mr.Reduce(in, refuse) }, []string{"refused\n  at key \"bad\""}},
		"error in a combiner": {func(in words) words { return in.Combine(refuse) }, []string{`at key "bad" in the combiner`}},
		"combiner changes the key": {func(in words) words {
			return in.Combine(func(_ string, _ *mr.Values[int], out *mr.Out[string, int]) error { out.Emit("other", 1); return nil })
		}, []string{`the combiner emitted the key "other"`}},
		"panic in MapSplit": {func(in words) words {
			return mr.MapSplit(in, func(in *mr.Records[string, int], _ *mr.Out[string, int]) error {
				for word := range in.All() {
					if word == "bad" {
						panic("inside the loop")
					}
				}
				return nil
			})
		}, []string{"panic: inside the loop", record}},
		"error in MapSplit": {func(in words) words {
			return mr.MapSplit(in, func(in *mr.Records[string, int], _ *mr.Out[string, int]) error {
				for word := range in.All() {
					if word == "bad" {
						return errors.New("refused")
					}
				}
				return nil
			})
		}, []string{"refused\n  " + record}},
		"a failed combiner, under a map that recovers": {func(in words) words {
			return mr.Map(in, func(word string, _ int, out *mr.Out[string, int]) error {
				defer func() { _ = recover() }()
				for range 50 {
					out.Emit(word, 1)
				}
				return nil
			}).Combine(refuse).Fold(mr.Sum)
		}, []string{`at key "bad" in the combiner`}},
		"values walked twice": {func(in words) words {
			return mr.Reduce(in, func(word string, values *mr.Values[int], out *mr.Out[string, int]) error {
				out.Emit(word, len(slices.Collect(values.All()))+len(slices.Collect(values.All())))
				return nil
			})
		}, []string{"walked a second time"}},
		"a changed key": {func(in words) words {
			keyed := mr.Map(in, func(word string, n int, out *mr.Out[[]byte, int]) error { out.Emit([]byte(word), n); return nil })
			return mr.Reduce(keyed, func(word []byte, _ *mr.Values[int], _ *mr.Out[string, int]) error { word[0]++; return nil })
		}, []string{"has changed its key"}},
		"partition out of range": {func(in words) words { return in.PartitionBy(func(_ string, n int) int { return n }) }, []string{"PartitionBy returned 3", "want from 0 to 2"}},
		"too many counters": {mapWith(func(_ string, out *mr.Out[string, int]) error {
			for i := 0; ; i++ {
				out.Count("Test", fmt.Sprint(i), 1)
			}
		}), []string{"more than 10000 counters"}},
		"resource that was not shipped": {mapWith(func(_ string, out *mr.Out[string, int]) error { _, err := out.Resource("x"); return err }), []string{"x is not a resource"}},
	} {
		t.Run(name, func(t *testing.T) {
			wantFailure(t, func(p *mr.Plan) words { return c.apply(splitWords(p, in)) }, nil, c.wants...)
		})
	}
}

func TestMistakesInAPlan(t *testing.T) {
	in := mrtest.File(t, "a")
	var builds atomic.Int64
	for want, mistake := range map[string]func(*mr.Plan, words){
		"unsupported key type: map[string]int is a map[string]int, which has no order": func(_ *mr.Plan, in words) {
			mr.Map(in, func(string, int, *mr.Out[map[string]int, int]) error { return nil }).Fold(mr.Sum)
		},
		"WriteText: chan int has no text form": func(_ *mr.Plan, in words) {
			mr.Map(in, func(string, int, *mr.Out[int, chan int]) error { return nil }).WriteText("out")
		},
		"SortKeys and PartitionBy both":         func(_ *mr.Plan, in words) { in.SortKeys().PartitionBy(func(string, int) int { return 0 }).Fold(mr.Sum) },
		"Reducers(0)":                           func(_ *mr.Plan, in words) { in.Reducers(0) },
		"takes the arguments [MORE], and was":   func(p *mr.Plan, _ words) { p.Arg("more") },
		"panic: in the plan":                    func(*mr.Plan, words) { panic("in the plan") },
		"resource absent.txt":                   func(p *mr.Plan, _ words) { p.Resource("absent.txt") },
		"is for tasks":                          func(p *mr.Plan, _ words) { mr.Broadcast(p, in, io.ReadAll).Get() },
		"differs in a task process: it had [Li": func(p *mr.Plan, _ words) { mr.Lines(p, fmt.Sprint(builds.Add(1))) },
	} {
		t.Run(want, func(t *testing.T) {
			wantFailure(t, func(p *mr.Plan) words { all := splitWords(p, in); mistake(p, all); return all }, nil, want)
		})
	}
}

func TestBadInputFailsAtOnce(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write([]byte(strings.Repeat("some words\n", 100)))
	check(t, errors.Join(err, w.Close()))
	for name, c := range map[string]struct{ content, want string }{
		"cut.gz":    {zipped.String()[:zipped.Len()-5], "cut.gz is cut short, damaged or not gzip data"},
		"empty.zst": {"", "empty.zst is cut short"},
		"plain.bz2": {"text", "not bzip2 data"},
		"wide":      {"\xff\xfea\x00\n\x00", "is UTF-16 or UTF-32 text; save it as UTF-8"},
		"long":      {"short\n" + strings.Repeat("x", 101), "over the limit of 100 bytes; check the input's line ends, or raise troupe.record.max.size\n  at /"},
	} {
		t.Run(name, func(t *testing.T) {
			in := filepath.Join(t.TempDir(), name)
			check(t, os.WriteFile(in, []byte(c.content), 0o600))
			wantFailure(t, func(p *mr.Plan) words { return splitWords(p, in) }, mrtest.Properties{"troupe.record.max.size": "100"}, c.want, `of stage "map"$`)
			if filepath.Ext(name) != "" {
				careless := mr.InputFormat[string, int]{Read: func(in *mr.Section, _ *mr.Out[string, int]) error { _, _ = io.ReadAll(in); return nil }}
				wantFailure(t, func(p *mr.Plan) words { return mr.Read(p, careless, in) }, nil, c.want)
			}
		})
	}
}

func TestTextIsNotRecords(t *testing.T) {
	in := mrtest.File(t, strings.Repeat("text ", 10))
	wantFailure(t, func(p *mr.Plan) words { return mr.ReadRecords[string, int](p, in) }, nil, "not a file of Troupe's records", in)
}

func TestAnInputThatChangesFailsTheJob(t *testing.T) {
	in := mrtest.File(t, "bad")
	grow := mapWith(func(string, *mr.Out[string, int]) error { return os.WriteFile(in, []byte("bad and longer\n"), 0o600) })
	wantFailure(t, func(p *mr.Plan) words { return grow(splitWords(p, in)) }, nil, in+" has changed since the job was submitted")
}

func TestTheHeldSideOfAJoinHasALimit(t *testing.T) {
	in := mrtest.File(t, "x")
	wantFailure(t, func(p *mr.Plan) words {
		big := mr.Map(splitWords(p, in), func(word string, _ int, out *mr.Out[string, []byte]) error {
			for range 20 {
				out.Emit(word, make([]byte, 1<<20))
			}
			return nil
		})
		return mr.Join(big, splitWords(p, in), func(string, [][]byte, *mr.Values[int], *mr.Out[string, int]) error { return nil })
	}, nil, "swap the sides", `at key "x"`)
}
