// Package workload writes the inputs of the benchmark's jobs, and fingerprints their outputs.
package workload

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/troupe-mr/troupe/internal/compression"
)

// Names lists the workloads. Each is a job of the examples program.
var Names = []string{"wordcount", "sort", "aggregate", "sessions", "join"}

// A Shape is a way for an input to be awkward.
type Shape string

// The shapes.
const (
	Plain    Shape = "plain"
	LongKeys Shape = "long"     // every key starts with the same 100 bytes
	Distinct Shape = "distinct" // no key comes twice
	HotKey   Shape = "hot"      // half of the records have one key
	Sorted   Shape = "sorted"   // records come in order of key
	Large    Shape = "large"    // each line has 1 MB
	Files    Shape = "files"    // there are 20,000
	Gzip     Shape = "gzip"
	Zstd     Shape = "zstd"
)

// Shapes lists them.
var Shapes = []Shape{Plain, LongKeys, Distinct, HotKey, Sorted, Large, Files, Gzip, Zstd}

// Generate writes about size bytes of a workload's plain input under dir.
func Generate(name, dir string, size int64, seed uint64) error {
	return Plain.Generate(name, dir, size, seed)
}

// Generate writes about size bytes of a workload's input under dir, before any compression.
func (s Shape) Generate(name, dir string, size int64, seed uint64) error {
	g := &generator{shape: s, size: size, seed: seed, files: 4}
	if s == Files {
		g.files = 20_000
	}
	switch {
	case !slices.Contains(Shapes, s):
		return fmt.Errorf("unknown shape %q; want one of %v", s, Shapes)
	case name == "sort":
		return g.write(dir, g.randomLines)
	case name == "wordcount":
		return g.write(dir, g.prose())
	case name == "aggregate", name == "sessions":
		return g.write(dir, g.visits(false))
	case name == "join":
		return errors.Join(g.write(filepath.Join(dir, "visits"), g.visits(true)), g.create(filepath.Join(dir, "pages", "part-0.txt"), g.writePages))
	default:
		return fmt.Errorf("unknown workload %q; want one of %v", name, Names)
	}
}

type generator struct {
	shape       Shape
	size, files int64
	seed        uint64
}

// A source makes the lines of one file. Each is told at about which byte of the whole input it starts.
type source func(r *rand.Rand) func(b []byte, at int64) []byte

func (g *generator) write(dir string, lines source) error {
	var files errgroup.Group
	files.SetLimit(4)
	for i := range g.files {
		files.Go(func() error {
			return g.create(filepath.Join(dir, fmt.Sprintf("part-%05d.txt", i)), func(w *bufio.Writer) {
				var b []byte
				next := lines(rand.New(rand.NewPCG(g.seed, uint64(i))))
				for at := g.size / g.files * i; at < g.size/g.files*(i+1); at += int64(len(b)) {
					b = append(next(b[:0], at), '\n')
					_, _ = w.Write(b) // Flush reports it
				}
			})
		})
	}
	return files.Wait()
}

func (g *generator) create(path string, fill func(*bufio.Writer)) error {
	codec, notCodec := compression.Named(string(g.shape))
	if notCodec == nil {
		path += codec.Extension
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var out io.WriteCloser = file
	if notCodec == nil {
		if out, err = codec.NewWriter(file); err != nil {
			return err
		}
	}
	w := bufio.NewWriterSize(out, 64<<10)
	fill(w)
	return cmp.Or(w.Flush(), out.Close())
}
