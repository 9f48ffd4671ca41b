// Package workload writes the inputs of the benchmark's jobs, and fingerprints their outputs.
package workload

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/troupe-mr/troupe/internal/storage"
)

// Names lists the workloads. Each is a job of the examples program.
var Names = []string{"wordcount", "sort", "aggregate", "sessions", "join"}

const filesPerInput = 4

// A line appends the next line of an input.
type line func([]byte) []byte

// Generate writes about size bytes of a workload's input under dir.
func Generate(name, dir string, size int64, seed uint64) error {
	r := rand.New(rand.NewPCG(seed, 0))
	switch name {
	case "sort":
		return write(dir, size, func(b []byte) []byte { return append(chars(chars(b, r, 10, '!', 94), r, 89, 'A', 16), '\n') })
	case "wordcount":
		return write(dir, size, prose(r))
	case "aggregate", "sessions":
		return write(dir, size, visits(r, size))
	case "join":
		return errors.Join(write(filepath.Join(dir, "visits"), size, visits(r, size)), writePages(filepath.Join(dir, "pages"), r, pageCount(size)))
	default:
		return fmt.Errorf("unknown workload %q; want one of %v", name, Names)
	}
}

// prose draws lines of 5 to 19 words from a Zipf vocabulary of two million.
func prose(r *rand.Rand) line {
	words := make([][]byte, 2_000_000)
	for i := range words {
		words[i] = chars(nil, r, 1+len(strconv.Itoa(i))+r.IntN(4), 'a', 26)
	}
	zipf := rand.NewZipf(r, 1.1, 2, uint64(len(words)-1))
	return func(b []byte) []byte {
		for range 5 + r.IntN(15) {
			b = append(append(b, words[zipf.Uint64()]...), ' ')
		}
		b[len(b)-1] = '\n'
		return b
	}
}

// visits draws "ip url unix-time cents agent" rows, about five to an address.
func visits(r *rand.Rand, size int64) line {
	return func(b []byte) []byte {
		ip := uint32(r.Int64N(size/500+1)) * 2654435761
		b = fmt.Appendf(b, "%d.%d.%d.%d\t%s\t%d\t%d\tagent/", ip>>24, ip>>16&255, ip>>8&255, ip&255,
			url(r.Int64N(pageCount(size))), 1_700_000_000+r.IntN(20_000), r.IntN(10_000))
		return append(chars(b, r, 10+r.IntN(20), 'a', 26), '\n')
	}
}

func pageCount(size int64) int64 { return size/500 + 1 }

func url(page int64) string {
	return fmt.Sprintf("https://site%d.example/p/%x", page%5000, uint32(page)*2246822519)
}

func writePages(dir string, r *rand.Rand, n int64) error {
	return create(filepath.Join(dir, "part-0.txt"), func(w *bufio.Writer) {
		for page := range n {
			fmt.Fprintf(w, "%s\t%d\n", url(page), r.IntN(1000))
		}
	})
}

func chars(b []byte, r *rand.Rand, n int, first byte, count int) []byte {
	for range n {
		b = append(b, first+byte(r.IntN(count)))
	}
	return b
}

func write(dir string, size int64, next line) error {
	var b []byte
	for i := range filesPerInput {
		err := create(filepath.Join(dir, fmt.Sprintf("part-%d.txt", i)), func(w *bufio.Writer) {
			for n := int64(0); n < size/filesPerInput; n += int64(len(b)) {
				b = next(b[:0])
				_, _ = w.Write(b) // Flush reports it
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func create(path string, fill func(*bufio.Writer)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	fill(w)
	return errors.Join(w.Flush(), file.Close())
}

// Upload copies an input to another storage.
func Upload(ctx context.Context, dir, to string) error {
	store, err := storage.For(to)
	if err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return errors.Join(err, store.MkdirAll(ctx, storage.Join(to, name)))
		}
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer file.Close()
		return store.WriteNew(ctx, storage.Join(to, name), file)
	})
}
