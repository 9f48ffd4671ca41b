package lines_test

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/troupe-mr/troupe/internal/lines"
	"github.com/troupe-mr/troupe/internal/seeded"
)

const byteOrderMark = "\xef\xbb\xbf"

func read(text string, start, end, bufferBytes int, options lines.Options) (got []string, err error) {
	open := func(offset int64) io.Reader { return strings.NewReader(text[offset:]) }
	r := lines.NewReader(open, int64(start), int64(end), options, make([]byte, bufferBytes))
	for r.Next() {
		got = append(got, fmt.Sprint(r.Offset, ":", string(r.Line)))
		_ = append(r.Line, "must not reach the next line"...)
	}
	return got, r.Err()
}

var lineEnd = regexp.MustCompile("\r\n|\r|\n")

func naive(text, delimiter string) (want []string) {
	for offset := 0; offset < len(text); {
		line, rest, terminated := strings.Cut(text[offset:], delimiter)
		if delimiter == "" {
			line, rest, terminated = text[offset:], "", false
			if at := lineEnd.FindStringIndex(line); at != nil {
				line, rest, terminated = line[:at[0]], line[at[1]:], true
			}
		}
		if offset == 0 {
			line = strings.TrimPrefix(line, byteOrderMark)
		}
		if terminated || line != "" {
			want = append(want, fmt.Sprint(offset, ":", line))
		}
		offset = len(text) - len(rest)
	}
	return want
}

func checkEverySplit(t rapid.TB, text, delimiter string, bufferBytes int) {
	options, want := lines.Options{Delimiter: delimiter, MaxBytes: len(text)}, naive(text, delimiter)
	for size := len(text); size > 0 && (size == len(text) || options.Splittable()); size-- {
		var got []string
		for start := 0; start < len(text); start += size {
			part, err := read(text, start, start+size, bufferBytes, options)
			if got = append(got, part...); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q in splits of %d: got %q, want %q", text, size, got, want)
		}
	}
}

func TestEverySplitSizeGivesTheSameLines(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "b", "\n", "\n", "\r", "\r\n", "|", "\x00\xff", byteOrderMark})
	seeded.Check(t, 1000, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 20).Draw(t, "text"), "")
		delimiter := rapid.SampledFrom([]string{"", "", "|", "ab", "\r\n", "||", "aba", "a|b"}).Draw(t, "delimiter")
		checkEverySplit(t, text, delimiter, rapid.IntRange(1, 40).Draw(t, "buffer"))
	})
}

func FuzzLines(f *testing.F) {
	f.Add("a\r\nb\rc\n\nd", "", uint8(3))
	f.Add(byteOrderMark+"a<>b<<>", "<>", uint8(0))
	f.Fuzz(func(t *testing.T, text, delimiter string, buffer uint8) {
		checkEverySplit(t, text[:min(len(text), 64)], delimiter, int(buffer)+1)
	})
}

func TestTheLimitIsExact(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", ""} {
		for _, bufferBytes := range []int{2, 1 << 16} {
			text := "a\n" + strings.Repeat("x", 10_000) + end
			if _, err := read(text, 0, len(text), bufferBytes, lines.Options{MaxBytes: 10_000}); err != nil {
				t.Errorf("a line at the limit: %v", err)
			}
			if _, err := read(text, 0, len(text), bufferBytes, lines.Options{MaxBytes: 9_999}); !errors.Is(err, lines.ErrTooLong) {
				t.Errorf("a line over the limit: %v", err)
			}
		}
	}
}

func TestAReadErrorYieldsNoPartialLine(t *testing.T) {
	broken := fmt.Errorf("broken: %w", io.ErrUnexpectedEOF)
	open := func(int64) io.Reader { return io.MultiReader(strings.NewReader("cut sho"), iotest.ErrReader(broken)) }
	if r := lines.NewReader(open, 0, 100, lines.Options{MaxBytes: 100}, make([]byte, 64)); r.Next() || !errors.Is(r.Err(), broken) {
		t.Errorf("got the line %q and the error %v", r.Line, r.Err())
	}
}

func TestWideTextIsToldFromOtherBytes(t *testing.T) {
	for text, want := range map[string]bool{
		"\xff\xfea\x00": true, "\xfe\xff\x4e\x2d\x00\n": true, "\xff\xfe\x00\x00a\x00\x00\x00": true, "\x00\x00\xfe\xff\x00\x00\x00a": true,
		"\xff\xfe not text\n": false, "\xff\xfe\x00\x01\n": false, "a\x00b\x00": false,
	} {
		r := lines.NewReader(func(int64) io.Reader { return strings.NewReader(text) }, 0, 100, lines.Options{MaxBytes: 100}, make([]byte, 64))
		if r.Next(); r.Wide() != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
