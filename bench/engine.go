package main

import (
	"bytes"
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
)

// An engine gives the command line that runs a workload.
type engine struct {
	name    string
	command func(workload, in, out string) []string
}

func embedded() engine {
	return engine{"troupe", func(name, in, out string) []string {
		line := []string{"bin/examples", name, in, out, "--home", filepath.Join(*dir, "home")}
		if *memory != "" {
			line = append(line, "--memory", *memory)
		}
		return line
	}}
}

func peer(name string) engine {
	return engine{name, func(workload, in, out string) []string { return []string{peerScript, name, workload, in, out} }}
}

type timing struct {
	seconds   float64
	peakBytes int64
	digest    workload.Digest
}

// time runs a whole process, up to the end of a sync of its output.
func (e engine) time(ctx context.Context, name, in, out string) (t timing, err error) {
	if err := os.RemoveAll(out); err != nil {
		return t, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(out)) }()
	syscall.Sync() // so that no engine pays for what the one before it left

	line := e.command(name, in, out)
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	var printed bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.Env = &printed, &printed, append(os.Environ(), "PEER_MEMORY="+*memory)
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return t, err
	}
	peak := measure.PeakMemory(cmd.Process.Pid)
	if err = cmd.Wait(); err == nil {
		err = syncFiles(out)
	}
	t.seconds, t.peakBytes = time.Since(started).Seconds(), peak()
	if err != nil {
		return t, fmt.Errorf("%w\n%s", err, printed.Bytes())
	}
	t.digest, err = workload.DigestOf(out)
	return t, err
}

func syncFiles(out string) error {
	names, err := workload.Files(out)
	for _, name := range names {
		file, openErr := os.Open(name)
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
