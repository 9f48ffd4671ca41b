// Command bench times Troupe beside its peers in one run, and checks that their outputs agree.
// Run it from the top of the repository, through make bench.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/troupe-mr/troupe/bench/workload"
	"github.com/troupe-mr/troupe/internal/cli"
)

const peerScript = "bench/peers/run"

var (
	workloads = pflag.StringSlice("workloads", workload.Names, "what to run")
	shapes    = pflag.StringSlice("shapes", []string{string(workload.Plain)}, fmt.Sprint("of the input, of ", workload.Shapes, ", or all for all but the first"))
	peers     = pflag.StringSlice("peers", []string{"duckdb"}, "of duckdb, hadoop, spark and coreutils")
	also      = pflag.StringSlice("also", []string{"cluster"}, "other ways to run Troupe, of cluster, one-slot, one-core, s3 and hdfs")
	sizesMB   = pflag.Float64Slice("mb", []float64{1000, 0.1}, "sizes of the input")
	seed      = pflag.Uint64("seed", 1, "of the input")
	runs      = pflag.Int("runs", 5, "of each engine; the median counts")
	memory    = pflag.String("memory", "", "hold every engine to this, as 256M")
	faults    = pflag.Bool("faults", false, "time recovery and the leader at scale, in place of the workloads")
	streaming = pflag.Bool("streaming", false, "time troupe streaming beside the shell's tools, in place of the Go jobs and their peers")
	formats   = pflag.Bool("formats", false, "time aggregate over a table, CSV, JSON Lines and Parquet beside DuckDB, in place of the workloads")
	storages  = pflag.Bool("storage", false, "time reading and writing S3 and HDFS beside their client libraries alone, in place of the workloads")
	keep      = pflag.Bool("keep", true, "keep each input for the next run")
	dir       = pflag.String("dir", filepath.Join(os.TempDir(), "troupe-bench"), "for inputs and outputs")
)

func main() {
	pflag.Parse()
	os.Exit(cli.Main("bench", bench))
}

func bench(ctx context.Context) error {
	if *faults {
		return benchFaults(ctx)
	}
	if *storages {
		return benchStorage(ctx)
	}
	if *streaming {
		return compareAll(ctx, streamingEngines(), slices.DeleteFunc(slices.Clone(*workloads), func(name string) bool { return !slices.Contains(streamingWorkloads, name) }))
	}
	var engines []engine
	for _, name := range *peers {
		if out, err := exec.CommandContext(ctx, peerScript, "setup", name).CombinedOutput(); err != nil {
			return fmt.Errorf("install %s, which needs micromamba (and a JDK for Hadoop and Spark): %w\n%s", name, err, out)
		}
		engines = append(engines, peer(name))
	}
	if *formats {
		return compareAll(ctx, append([]engine{formatEngine()}, engines...), formatWorkloads)
	}
	var s setting
	defer s.stop()
	ours, err := s.start(ctx)
	if err != nil {
		return err
	}
	defer s.reportIdle()
	return compareAll(ctx, append(ours, engines...), *workloads)
}

func compareAll(ctx context.Context, engines []engine, names []string) error {
	wanted := workload.Shapes[1:]
	if !slices.Contains(*shapes, "all") {
		wanted = nil
		for _, shape := range *shapes {
			wanted = append(wanted, workload.Shape(shape))
		}
	}
	fmt.Println("| Workload | Shape | MB | Engine | Seconds | Range | Peak MB | Time against troupe |\n|---|---|--:|---|--:|--:|--:|--:|")
	for _, mb := range *sizesMB {
		for _, shape := range wanted {
			for _, name := range names {
				if err := compare(ctx, engines, name, shape, mb); err != nil {
					return fmt.Errorf("%s on %g MB of shape %s: %w", name, mb, shape, err)
				}
			}
		}
	}
	return nil
}

// generated returns a workload's input, generating it the first time.
func generated(name string, shape workload.Shape, mb float64) (string, error) {
	path := filepath.Join(*dir, fmt.Sprintf("%s-%s-%g-%d", strings.Replace(name, "sessions", "aggregate", 1), shape, mb, *seed))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := shape.Generate(name, path+".new", int64(mb*1e6), *seed); err != nil {
		return "", err
	}
	return path, os.Rename(path+".new", path)
}

func compare(ctx context.Context, engines []engine, name string, shape workload.Shape, mb float64) error {
	extension := filepath.Ext(name)
	in, err := generated(strings.TrimSuffix(name, extension), shape, mb)
	if err == nil && extension != "" {
		in, err = converted(ctx, in, extension)
	}
	if err != nil {
		return err
	}
	if !*keep {
		defer os.RemoveAll(in)
	}
	engines = slices.DeleteFunc(slices.Clone(engines), func(e engine) bool { return e.name == "coreutils" && name != "sort" })
	// The engines take turns, so that a slow minute of the machine's falls on all of them.
	timings := make([][]timing, len(engines))
	for run := range *runs {
		for i, e := range engines {
			t, err := e.time(ctx, name, in, run == 0)
			if err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
			timings[i] = append(timings[i], t)
			if ours := timings[0][0].digest; t.digest.Lines != ours.Lines || t.digest.Sum != ours.Sum {
				return fmt.Errorf("%s gives %+v, and %s %+v", e.name, t.digest, engines[0].name, ours)
			}
			if name == "sort" && !t.digest.Ascending {
				return errors.New("the output of " + e.name + " is not in order")
			}
		}
	}
	ours := summarize(timings[0])
	for i, e := range engines {
		s := summarize(timings[i])
		fmt.Printf("| %s | %s | %g | %s | %.3f | %.2f–%.2f | %d | %.2f× |\n", name, shape, mb, e.name, s.median, s.least, s.most, s.peakBytes/1e6, s.median/ours.median)
	}
	return nil
}
