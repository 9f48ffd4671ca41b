package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/troupe-mr/troupe/bench/workload"
	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/sim"
)

const (
	trialNodes = 4
	trialMaps  = 40
)

func benchFaults(ctx context.Context) error {
	in, err := generated("sort", workload.Plain, (*sizesMB)[0])
	if err != nil {
		return err
	}
	var want workload.Digest
	sortWith := func(fault func(*trial) error) func(*trial) (time.Duration, error) {
		return func(t *trial) (time.Duration, error) { return t.sort(ctx, in, &want, fault) }
	}
	fmt.Println("| What | Seconds | Range |\n|---|--:|--:|")
	for _, measured := range []struct {
		name string
		run  func(*trial) (time.Duration, error)
	}{
		{"From kill -9 of a worker until the leader has dropped it", func(t *trial) (time.Duration, error) { return t.noticeWorker(ctx) }},
		{"From kill -9 of the leader until a new one has run a job", func(t *trial) (time.Duration, error) { return t.replaceLeader(ctx) }},
		{"A sort, calm", sortWith(func(*trial) error { return nil })},
		{"The sort, with the leader killed and a worker frozen when half its maps are done", sortWith(func(t *trial) error {
			return errors.Join(syscall.Kill(t.leader, syscall.SIGKILL), syscall.Kill(t.worker, syscall.SIGSTOP))
		})},
	} {
		var times []time.Duration
		for range *runs {
			elapsed, err := onFreshCluster(ctx, measured.run)
			if err != nil {
				return fmt.Errorf("%s: %w", measured.name, err)
			}
			times = append(times, elapsed)
		}
		slices.Sort(times)
		fmt.Printf("| %s | %.1f | %.1f–%.1f |\n", measured.name, times[len(times)/2].Seconds(), times[0].Seconds(), times[len(times)-1].Seconds())
	}
	return benchScale()
}

func benchScale() error {
	fmt.Println("\n| Nodes | Maps | Reducers | Assignments a second | Heap MB | Bytes a task |\n|--:|--:|--:|--:|--:|--:|")
	for _, size := range [][2]int{{99_500, 500}, {199_500, 500}, {190_000, 10_000}} {
		const nodes = 5000
		load, err := sim.Scale(nodes, size[0], size[1])
		if err != nil {
			return err
		}
		fmt.Printf("| %d | %d | %d | %.0f | %d | %d |\n", nodes, size[0], size[1],
			float64(load.Assignments)/load.LeaderTime.Seconds(), load.HeapBytes/1e6, load.HeapBytes/int64(size[0]+size[1]))
	}
	return nil
}

// A trial is a cluster that is about to be harmed.
type trial struct {
	setting
	client *client.Client
	dir    string
	// leader and worker are process ids.
	leader, worker int
}

func onFreshCluster(ctx context.Context, run func(*trial) (time.Duration, error)) (_ time.Duration, err error) {
	t := &trial{dir: filepath.Join(*dir, "faults")}
	if err := cmp.Or(os.RemoveAll(t.dir), os.MkdirAll(t.dir, 0o777)); err != nil {
		return 0, err
	}
	defer os.RemoveAll(t.dir)
	defer t.stop()
	if _, err := t.startCluster(ctx, t.dir, trialNodes); err != nil {
		return 0, err
	}
	if t.client, err = client.Open(ctx, t.cluster); err != nil {
		return 0, err
	}
	defer t.client.Close()
	nodes, err := t.client.Nodes(ctx)
	if err != nil {
		return 0, err
	}
	for _, node := range nodes {
		if place, _ := strconv.Atoi(node.Name); node.Leader {
			t.leader = t.nodes[place]
		} else {
			t.worker = t.nodes[place]
		}
	}
	defer syscall.Kill(t.worker, syscall.SIGKILL) //nolint:errcheck // It may be dead already.
	return run(t)
}

func poll(ctx context.Context, holds func(context.Context) bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for !holds(ctx) && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	return ctx.Err()
}

func (t *trial) noticeWorker(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	err := errors.Join(syscall.Kill(t.worker, syscall.SIGKILL), poll(ctx, func(ctx context.Context) bool {
		nodes, _ := t.client.Nodes(ctx)
		return len(nodes) == trialNodes-1
	}))
	return time.Since(start), err
}

func (t *trial) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "bin/examples", append(args, filepath.Join(t.dir, "out"), "-q", "--cluster", t.cluster.Cluster, "--secret-file", t.cluster.SecretFile)...)
	cmd.Stderr = os.Stderr
	return cmd
}

func (t *trial) replaceLeader(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	err := errors.Join(syscall.Kill(t.leader, syscall.SIGKILL), t.command(ctx, "wordcount", "README.md").Run())
	return time.Since(start), err
}

// sort checks its output against the first one's.
func (t *trial) sort(ctx context.Context, in string, want *workload.Digest, fault func(*trial) error) (time.Duration, error) {
	start, job := time.Now(), t.command(ctx, "sort", fmt.Sprint("-Dmapreduce.job.maps=", trialMaps), in)
	if err := job.Start(); err != nil {
		return 0, err
	}
	err := poll(ctx, func(ctx context.Context) bool {
		jobs, _ := t.client.Jobs(ctx, 1)
		return len(jobs) > 0 && jobs[0].Stages[0].Done >= trialMaps/2
	})
	if err := errors.Join(err, fault(t), job.Wait()); err != nil {
		return 0, err
	}
	elapsed := time.Since(start)
	got, err := workload.DigestOf(ctx, filepath.Join(t.dir, "out"))
	if *want = cmp.Or(*want, got); err == nil && got != *want {
		err = fmt.Errorf("the output is %+v, and was %+v", got, *want)
	}
	return elapsed, err
}
