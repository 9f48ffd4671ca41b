package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/troupe-mr/troupe/bench/workload"
	"github.com/troupe-mr/troupe/internal/services"
	"github.com/troupe-mr/troupe/internal/storage"
)

type starter func(ctx context.Context, dir string) (*services.Storage, error)

func startServer(ctx context.Context, dir string, start starter) (*services.Storage, error) {
	server, err := start(ctx, dir)
	if err != nil {
		return nil, err
	}
	for variable, value := range server.Env {
		if err := os.Setenv(variable, value); err != nil {
			server.Stop()
			return nil, err
		}
	}
	return server, nil
}

// benchStorage has a job without a shuffle copy lines to each storage, and read them back, beside the library doing the same with whole files.
func benchStorage(ctx context.Context) error {
	in, err := generated("sort", workload.Plain, (*sizesMB)[0])
	if err != nil {
		return err
	}
	fmt.Println("| Storage | Step | Troupe, s | Library, s | Troupe's speed |\n|---|---|--:|--:|--:|")
	for name, start := range map[string]starter{"S3": services.StartS3, "HDFS": services.StartHDFS} {
		if err := compareStorage(ctx, name, start, in); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func compareStorage(ctx context.Context, name string, start starter, in string) error {
	own, err := os.MkdirTemp(*dir, "storage-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(own)
	server, err := startServer(ctx, own, start)
	if err != nil {
		return err
	}
	defer server.Stop()
	files, _ := filepath.Glob(filepath.Join(in, "*"))
	job := func(args ...string) error {
		line := append([]string{"streaming", "--local", "--home", filepath.Join(*dir, "home"), "-numReduceTasks", "0", "-inputformat", "KeyValueTextInputFormat"}, args...)
		if out, err := exec.CommandContext(ctx, "bin/troupe", line...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
		return nil
	}
	eachFile := func(dir string, do func(ctx context.Context, local, remote string) error) error {
		var all errgroup.Group
		all.SetLimit(runtime.GOMAXPROCS(0))
		for _, file := range files {
			all.Go(func() error { return do(ctx, file, storage.Join(dir, filepath.Base(file))) })
		}
		return all.Wait()
	}
	var timings [4][]timing
	for run := range *runs {
		ours, theirs := storage.Join(server.URL, fmt.Sprint("troupe-", run)), storage.Join(server.URL, fmt.Sprint("library-", run))
		for i, step := range []func() error{
			func() error { return job("-input", in, "-output", ours) },
			func() error { return eachFile(theirs, server.Put) },
			func() error {
				return job("-input", theirs, "-output", filepath.Join(own, "none"), "--overwrite", "-outputformat", "NullOutputFormat")
			},
			func() error {
				return eachFile(theirs, func(ctx context.Context, _, remote string) error { return server.Drain(ctx, remote) })
			},
		} {
			started := time.Now()
			if err := step(); err != nil {
				return err
			}
			timings[i] = append(timings[i], timing{seconds: time.Since(started).Seconds()})
		}
	}
	for i, step := range []string{"write", "read"} {
		ours, theirs := summarize(timings[2*i]).median, summarize(timings[2*i+1]).median
		fmt.Printf("| %s | %s | %.2f | %.2f | %.0f%% |\n", name, step, ours, theirs, 100*theirs/ours)
	}
	return nil
}
