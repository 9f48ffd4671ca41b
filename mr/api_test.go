package mr_test

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/troupe-mr/troupe/internal/seeded"
	"github.com/troupe-mr/troupe/mr"
	"github.com/troupe-mr/troupe/mr/mrtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func splitWords(p *mr.Plan, paths ...string) mr.Data[string, int] {
	return mr.Map(mr.Lines(p, paths...), func(_ int64, line []byte, out *mr.Out[string, int]) error {
		for word := range mr.Words(line) {
			out.Count("Test", "Words", 1)
			out.Emit(string(word), 1)
		}
		return nil
	})
}

func TestCountersCountWinnersOnly(t *testing.T) {
	in := mrtest.File(t, slices.Repeat([]string{"a b c d e f g h", "a"}, 50)...)
	got := mrtest.Collect(t, func(p *mr.Plan) mr.Data[string, int] { return splitWords(p, in).SortKeys().Fold(mr.Sum) })
	equal(t, got.Pairs[:2], []mr.Pair[string, int]{{"a", 100}, {"b", 50}})
	equal(t, got.Counter("Test", "Words"), 450)
	for name, want := range map[string]int64{"Map input records": 100, "Map output records": 450, "Reduce input groups": 8, "Reduce output records": 8} {
		equal(t, got.Counter("Map-Reduce Framework", name), want)
	}
	equal(t, got.Counter("Job Counters", "Failed reduce tasks"), 1)
}

func TestMrtestForcesSplitsSpillsAndRetries(t *testing.T) {
	in := mrtest.File(t, "a b c d e f", "g h i j k l", "m n o p q r", "s t u v w x")
	got := mrtest.Collect(t, func(p *mr.Plan) mr.Data[string, int] { return splitWords(p, in).Reducers(1) }, mrtest.Properties{"io.sort.factor": "2"})
	jobs := got.Counters["Job Counters"]
	if spilled := got.Counter("Map-Reduce Framework", "Spilled Records"); jobs["Launched map tasks"] < 4 || jobs["Failed map tasks"] != 1 || spilled <= 24 {
		t.Errorf("spilled %d records, with %v", spilled, jobs)
	}
}

func TestMrtestExposesKeptBytes(t *testing.T) {
	in := mrtest.File(t, "kept")
	got := mrtest.Collect(t, func(p *mr.Plan) mr.Data[string, mr.None] {
		return mr.MapSplit(mr.Lines(p, in), func(in *mr.Records[int64, []byte], out *mr.Out[string, mr.None]) error {
			var kept [][]byte
			for _, line := range in.All() {
				kept = append(kept, line)
			}
			for _, line := range kept {
				out.Emit(string(line), mr.None{})
			}
			return nil
		})
	})
	equal(t, got.Pairs, []mr.Pair[string, mr.None]{{Key: "####"}})
}

func TestFoldAndJoinOwnTheBytesThatTheyKeep(t *testing.T) {
	in := mrtest.File(t, "k b", "k c", "k a")
	got := mrtest.Collect(t, func(p *mr.Plan) mr.Data[string, string] {
		rows := mr.Map(mr.Lines(p, in), func(_ int64, line []byte, out *mr.Out[[]byte, []byte]) error {
			out.Emit(line[:1], line[2:])
			return nil
		})
		first := rows.Fold(func(a, _ []byte) []byte { return a })
		return mr.Join(rows, first, func(key []byte, all [][]byte, first *mr.Values[[]byte], out *mr.Out[string, string]) error {
			for value := range first.All() {
				out.Emit(string(key), fmt.Sprintf("%s %s", all, value))
			}
			return nil
		})
	})
	equal(t, got.Pairs, []mr.Pair[string, string]{{"k", "[b c a] b"}})
}

func TestOnePassFeedsSeveralOutputsAndUnusedDataIsNotComputed(t *testing.T) {
	in, dir := mrtest.File(t, "b a", "a"), t.TempDir()
	result, err := mrtest.Run(t, mr.Define("Several", func(p *mr.Plan) {
		words := splitWords(p, in)
		words.WriteText(dir + "/words")
		words.Fold(mr.Sum).SortKeys().WriteText(dir + "/counts")
		mr.MapSplit(words, func(in *mr.Records[string, int], out *mr.Out[string, mr.None]) error {
			for word := range in.All() {
				out.Emit(word, mr.None{})
				break
			}
			return nil
		}).WriteText(dir + "/first")
		mr.Map(words, func(string, int, *mr.Out[int, int]) error { panic("unused") }).Fold(mr.Sum)
		mr.Lines(p, "/no/such/input")
	}), nil, mrtest.Properties{"mapred.map.tasks": "1", "mapred.textoutputformat.separator": ", "})
	check(t, err)
	equal(t, mrtest.Lines(t, dir+"/words"), []string{"b, 1", "a, 1", "a, 1"})
	equal(t, mrtest.Lines(t, dir+"/counts"), []string{"a, 2", "b, 1"})
	equal(t, mrtest.Lines(t, dir+"/first"), []string{"b"})
	equal(t, result.Counter("Test", "Words"), 3)
}

func TestSortingDataTogetherWithItsOwnReductionDoesNotWaitForItself(t *testing.T) {
	in := mrtest.File(t, "b a", "a")
	got := mrtest.Collect(t, func(p *mr.Plan) mr.Data[string, int] {
		words := splitWords(p, in)
		return mr.Union(words.Fold(mr.Sum), words).SortKeys()
	})
	equal(t, got.Pairs, []mr.Pair[string, int]{{"a", 2}, {"a", 1}, {"a", 1}, {"b", 1}, {"b", 1}})
}

func TestSideData(t *testing.T) {
	in, table := mrtest.File(t, "x"), mrtest.File(t, "lookup")
	var computed atomic.Int64
	got := mrtest.Collect(t, func(p *mr.Plan) mr.Data[string, time.Time] {
		day := mr.Param(p, "day", func() time.Time { return time.Unix(computed.Add(1), 0) })
		shared := mr.Broadcast(p, table, io.ReadAll)
		planned := p.Conf("mapred.job.name", "")
		return mr.Map(mr.Lines(p, in), func(_ int64, _ []byte, out *mr.Out[string, time.Time]) error {
			_ = os.Remove(table) // tasks read the job's copy
			file, err := out.Resource(table)
			if err != nil {
				return err
			}
			defer file.Close()
			resource, err := io.ReadAll(file)
			out.Emit(fmt.Sprint(string(shared.Get()), string(resource), out.InputFile(), planned, out.Conf("own", ""), out.Conf("absent", "!")), day)
			return err
		})
	}, mrtest.Properties{"mapreduce.job.name": "named", "own": "\x01"})
	equal(t, got.Pairs, []mr.Pair[string, time.Time]{{"lookup\nlookup\n" + in + "named\x01!", time.Unix(1, 0)}})
}

var fixedWidth = mr.InputFormat[uint32, mr.None]{Splittable: true, Read: func(in *mr.Section, out *mr.Out[uint32, mr.None]) error {
	var record [4]byte
	for at := (in.Start + 3) / 4 * 4; at < min(in.End, in.Stored.Size()); at += 4 {
		if _, err := in.Stored.ReadAt(record[:], at); err != nil {
			return err
		}
		out.Emit(binary.BigEndian.Uint32(record[:]), mr.None{})
	}
	return nil
}}

func TestOwnFormats(t *testing.T) {
	in, out := mrtest.File(t, "\x00\x00\x03", "\x00\x00\x01", "\x00\x00\x02"), t.TempDir()+"/out"
	withHeader := mr.OutputFormat[uint32, mr.None]{Extension: ".csv", Write: func(w io.Writer, in *mr.Records[uint32, mr.None]) error {
		_, err := io.WriteString(w, "n\n")
		for n := range in.All() {
			_, err = fmt.Fprintln(w, n>>8)
		}
		return err
	}}
	_, err := mrtest.Run(t, mr.Define("Own", func(p *mr.Plan) { mr.Read(p, fixedWidth, in).Reducers(1).Write(withHeader, out) }), nil)
	check(t, err)
	equal(t, files(t, out), map[string]string{"_SUCCESS": "", "part-r-00000.csv": "n\n1\n2\n3\n"})
}

func TestAFormatThatCannotBeSplitIsSampledFromItsStart(t *testing.T) {
	var lines []string
	for i := range 45_000 {
		lines = append(lines, fmt.Sprintf("%0100d", i*7919%45_000))
	}
	in := mrtest.File(t, lines...)
	whole := mr.InputFormat[string, mr.None]{Read: func(in *mr.Section, out *mr.Out[string, mr.None]) error {
		s := bufio.NewScanner(in)
		for s.Scan() {
			out.Emit(s.Text(), mr.None{})
		}
		return s.Err()
	}}
	got := mrtest.Collect(t, func(p *mr.Plan) mr.Data[string, mr.None] { return mr.Read(p, whole, in).SortKeys() }, mrtest.Properties{"io.sort.mb": "1"})
	slices.Sort(lines)
	if !slices.EqualFunc(got.Pairs, lines, func(p mr.Pair[string, mr.None], line string) bool { return p.Key == line }) {
		t.Errorf("got %d records, want %d in order", len(got.Pairs), len(lines))
	}
}

func TestCompressedOutputReadsBack(t *testing.T) {
	in := mrtest.File(t, "a b", "a")
	for codec, extension := range map[string]string{"gzip": ".gz", "zstd": ".zst", "DefaultCodec": ".deflate"} {
		out := t.TempDir() + "/out"
		_, err := mrtest.Run(t, mr.Define("Compress", func(p *mr.Plan) { splitWords(p, in).Fold(mr.Sum).WriteText(out) }), nil,
			mrtest.Properties{"mapred.output.compress": "true", "mapred.output.compression.codec": codec})
		check(t, err)
		// Three parts, at least one of them empty, are also read as one file of several streams.
		parts := files(t, out)
		all := filepath.Join(t.TempDir(), "all"+strings.ToUpper(extension))
		check(t, os.WriteFile(all, []byte(parts["part-r-00000"+extension]+parts["part-r-00001"+extension]+parts["part-r-00002"+extension]), 0o600))
		got := mrtest.Collect(t, func(p *mr.Plan) mr.Data[string, int] { return splitWords(p, out, all).Fold(mr.Sum) })
		equal(t, mrtest.ToMap(t, got.Pairs), map[string]int{"a": 2, "b": 2, "1": 2, "2": 2})
	}
}

func TestBzip2(t *testing.T) {
	got := mrtest.Collect(t, func(p *mr.Plan) mr.Data[string, int] { return splitWords(p, "testdata/words.bz2").Fold(mr.Sum) })
	equal(t, mrtest.ToMap(t, got.Pairs), map[string]int{"a": 2, "b": 1})
}

type stored struct {
	When  time.Time
	Score float64
	Tags  []string
	Extra map[string]int
}

// The files were written in version 1 of the format, plain and compressed. They must open in every release.
func TestRecordFilesOfVersion1(t *testing.T) {
	want := slices.Repeat([]mr.Pair[mr.Desc[string], stored]{{mr.Desc[string]{"k"}, stored{time.Unix(1e9, 5), -1.5, []string{"a", ""}, map[string]int{"n": 300}}}}, 20)
	got := mrtest.Collect(t, func(p *mr.Plan) mr.Data[mr.Desc[string], stored] {
		return mr.ReadRecords[mr.Desc[string], stored](p, "testdata/v1")
	})
	equal(t, got.Pairs, want)
}

func TestADriverRunsJobsUntilACounterSaysStop(t *testing.T) {
	dir := t.TempDir()
	halve := mr.Define("Halve", func(p *mr.Plan) {
		mr.Map(mr.Lines(p, p.Arg("in")), func(_ int64, line []byte, out *mr.Out[[]byte, mr.None]) error {
			out.Count("Test", "Left", int64(len(line)/2))
			out.Emit(line[:len(line)/2], mr.None{})
			return nil
		}).WriteText(p.Arg("out"))
	})
	rounds := 0
	driver := mr.DefineDriver("Loop", func(d *mr.Driver) error {
		args, err := d.Args("in")
		for left := int64(2); err == nil && left > 1; rounds++ {
			args = []string{args[len(args)-1], fmt.Sprint(dir, "/", rounds)}
			var result *mr.Result
			if result, err = d.Run(halve, args...); err == nil {
				left = result.Counter("Test", "Left")
			}
		}
		if _, unlisted := d.Run(mr.Define("Unlisted", nil)); unlisted == nil {
			return errors.New("a job that was not listed ran")
		}
		return err
	}, halve)
	_, err := mrtest.Run(t, driver, []string{mrtest.File(t, "12345678")})
	check(t, err)
	equal(t, rounds, 3)
	equal(t, mrtest.Lines(t, dir+"/2"), []string{"1"})
}

func TestWords(t *testing.T) {
	pieces := rapid.OneOf(rapid.SliceOfN(rapid.Byte(), 1, 1), rapid.SampledFrom([][]byte{{' '}, {'\t'}, {'\r'}, {0x89}, {0xa0}, bytes.Repeat([]byte("w"), 31)}))
	seeded.Check(t, 3000, func(t *rapid.T) {
		text := bytes.Join(rapid.SliceOfN(pieces, 0, 80).Draw(t, "text"), nil)
		want := bytes.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n\v\f\r", r) })
		if got := slices.Collect(mr.Words(text)); !slices.EqualFunc(got, want, func(a, b []byte) bool { return bytes.Equal(a, b) && cap(a) == len(a) }) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
