// Package mrtest tests jobs inside the test's process, on the real engine.
//
// It runs them the hard way, to show up what a small input would hide: the input is cut
// into several splits, maps spill after a few records, there are several reducers, the first
// attempt of each stage fails, and borrowed bytes are overwritten as soon as they are due back.
package mrtest

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/mr"
)

// T is the part of *testing.T that this package uses.
type T interface {
	Helper()
	Fatal(args ...any)
	TempDir() string
	Context() context.Context
}

// Properties are set on a job as by -D. They override what this package sets.
type Properties = map[string]string

// A Result holds the records that a plan gave, in the order of its part files, and its counters.
type Result[K, V any] struct {
	Pairs []mr.Pair[K, V]
	*mr.Result
}

// Collect runs the plan that build describes, and returns the records of the Data that it returns.
func Collect[K, V any](t T, build func(*mr.Plan) mr.Data[K, V], properties ...Properties) Result[K, V] {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	result, err := Run(t, mr.Define("Test", func(p *mr.Plan) { build(p).WriteRecords(out) }), nil, properties...)
	check(t, err)
	pairs, err := mr.LoadRecords[K, V](t.Context(), out)
	check(t, err)
	return Result[K, V]{pairs, result}
}

// ToMap returns the records by key. It fails the test if a key comes twice.
func ToMap[K comparable, V any](t T, pairs []mr.Pair[K, V]) map[K]V {
	t.Helper()
	m := make(map[K]V, len(pairs))
	for _, pair := range pairs {
		if _, ok := m[pair.Key]; ok {
			t.Fatal("more than one record has the key ", pair.Key)
		}
		m[pair.Key] = pair.Value
	}
	return m
}

// Run runs a whole job or driver with its arguments, and returns its error for the test to judge.
func Run(t T, job *mr.Job, args []string, properties ...Properties) (*mr.Result, error) {
	t.Helper()
	all := config.Properties{
		config.Maps: "4", config.Reduces: "3", config.SortMB: "0.0002",
		config.FailFirstAttempt: "true", config.Scribble: "true",
	}
	for _, more := range properties {
		for name, value := range more {
			all.Set(name, value)
		}
	}
	dir := t.TempDir()
	c, err := client.Open(t.Context(), client.Options{
		Home: filepath.Join(dir, "home"), LocalDir: dir, Slots: 2, MemoryBytes: 256 << 20, Properties: all, InProcess: true,
	})
	if err != nil {
		return nil, err
	}
	defer func() { check(t, c.Close()) }()
	return job.Run(t.Context(), c, client.Request{Args: args})
}

// File writes lines to a new file, and returns its path. Call it outside the plan's function, which runs more than once.
func File(t T, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input.txt")
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line + "\n")
	}
	check(t, os.WriteFile(path, []byte(text.String()), 0o600))
	return path
}

// Lines returns the lines of an uncompressed text output, in the order of its part files.
func Lines(t T, dir string) (lines []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		check(t, err)
		for line := range strings.Lines(string(data)) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
