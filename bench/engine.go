package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/troupe-mr/troupe/bench/measure"
	"github.com/troupe-mr/troupe/bench/workload"
	"github.com/troupe-mr/troupe/internal/input"
	"github.com/troupe-mr/troupe/internal/storage"
)

// An engine gives the command line that runs a workload.
type engine struct {
	name    string
	command func(workload, in, out string) []string
	// root is where its inputs and outputs are, if not in the benchmark's own directory.
	root string
	// nodes are processes that work for it.
	nodes []int
}

func troupe(name string, options ...string) engine {
	return engine{name: name, command: func(workload, in, out string) []string {
		return append([]string{"bin/examples", workload, in, out}, options...)
	}}
}

func embedded(name string, options ...string) engine {
	return troupe(name, append(options, "--local", "--home", filepath.Join(*dir, "home"), "--memory", cmp.Or(*memory, "0"))...)
}

func peer(name string) engine {
	return engine{name: name, command: func(workload, in, out string) []string { return []string{peerScript, name, workload, in, out} }}
}

// place returns where the engine finds an input, copying it there the first time.
func (e engine) place(ctx context.Context, in string) (string, error) {
	if e.root == "" {
		return in, nil
	}
	copied := storage.Join(e.root, filepath.Base(in))
	if _, err := input.List(ctx, []string{copied}, input.ReadNested); err == nil {
		return copied, nil
	}
	return copied, workload.Upload(ctx, in, copied)
}

type timing struct {
	seconds   float64
	peakBytes int64
	digest    workload.Digest
}

// time runs a whole process, up to the end of a sync of its output. To watch its memory takes some of the processor from it.
func (e engine) time(ctx context.Context, name, in string, watchMemory bool) (t timing, err error) {
	out := storage.Join(cmp.Or(e.root, *dir), "out")
	store, err := storage.For(out)
	if err != nil {
		return t, err
	}
	if in, err = e.place(ctx, in); err != nil {
		return t, err
	}
	if err := store.RemoveAll(ctx, out); err != nil {
		return t, err
	}
	defer func() { err = errors.Join(err, store.RemoveAll(ctx, out)) }()
	syscall.Sync() // so that no engine pays for what the one before it left

	line := e.command(name, in, out)
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	var printed bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.Env = &printed, &printed, append(os.Environ(), "PEER_MEMORY="+*memory)
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return t, err
	}
	peak := func() int64 { return 0 }
	if watchMemory {
		peak = measure.PeakMemory(append(e.nodes, cmd.Process.Pid)...)
	}
	if err = cmd.Wait(); err == nil && storage.IsLocal(out) {
		err = syncFiles(ctx, out)
	}
	t.seconds, t.peakBytes = time.Since(started).Seconds(), peak()
	if err != nil {
		return t, fmt.Errorf("%w\n%s", err, printed.Bytes())
	}
	t.digest, err = workload.DigestOf(ctx, out)
	return t, err
}

func syncFiles(ctx context.Context, out string) error {
	listing, err := input.List(ctx, []string{out}, input.ReadNested)
	if err != nil {
		return err
	}
	for _, listed := range listing.Files {
		file, openErr := os.Open(listed.Path)
		if openErr != nil {
			return openErr
		}
		err = errors.Join(err, file.Sync(), file.Close())
	}
	return err
}

type summary struct {
	median, least, most float64
	peakBytes           int64
}

func summarize(timings []timing) (s summary) {
	var seconds []float64
	for _, t := range timings {
		seconds, s.peakBytes = append(seconds, t.seconds), max(s.peakBytes, t.peakBytes)
	}
	slices.Sort(seconds)
	s.least, s.median, s.most = seconds[0], seconds[len(seconds)/2], seconds[len(seconds)-1]
	return s
}
