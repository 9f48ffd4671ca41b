package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/troupe-mr/troupe/bench/measure"
	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/identity"
	"github.com/troupe-mr/troupe/internal/services"
)

const idleTime = 20 * time.Second

// A setting holds the servers and nodes that Troupe is run with.
type setting struct {
	nodes   []int
	cluster client.Options
	stops   []func()
}

func (s *setting) stop() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
}

// start returns embedded Troupe first, and then each other way to run it.
func (s *setting) start(ctx context.Context) ([]engine, error) {
	engines := []engine{embedded("troupe")}
	for _, name := range *also {
		own := filepath.Join(*dir, name)
		if err := cmp.Or(os.RemoveAll(own), os.MkdirAll(own, 0o777)); err != nil {
			return nil, err
		}
		s.stops = append(s.stops, func() { _ = os.RemoveAll(own) })
		var e engine
		var err error
		switch name {
		case "cluster":
			e, err = s.startCluster(ctx, own, runtime.GOMAXPROCS(0))
		case "one-slot":
			e = embedded("troupe in one slot", "--slots=1")
		case "one-core":
			e = embedded("troupe on one core")
			unpinned := e.command
			e.command = func(workload, in, out string) []string {
				return append([]string{"taskset", "-c", "0"}, unpinned(workload, in, out)...)
			}
		case "s3":
			e, err = s.startStorage(ctx, name, own, services.StartS3)
		case "hdfs":
			e, err = s.startStorage(ctx, name, own, services.StartHDFS)
		default:
			err = errors.New("want cluster, one-slot, one-core, s3 or hdfs")
		}
		if err != nil {
			return nil, fmt.Errorf("--also %s: %w", name, err)
		}
		engines = append(engines, e)
	}
	return engines, nil
}

func (s *setting) startStorage(ctx context.Context, name, dir string, start starter) (engine, error) {
	server, err := startServer(ctx, dir, start)
	if err != nil {
		return engine{}, err
	}
	s.stops = append(s.stops, server.Stop)
	e := embedded("troupe on " + name)
	e.root = server.URL
	return e, nil
}

// startCluster starts nodes of one slot, each named by its place in s.nodes.
func (s *setting) startCluster(ctx context.Context, dir string, nodes int) (engine, error) {
	consul, secret := new(services.Consul), filepath.Join(dir, "secret")
	if err := cmp.Or(os.WriteFile(secret, []byte(identity.NewSecret()), 0o600), consul.Start(ctx, dir)); err != nil {
		return engine{}, err
	}
	s.stops = append(s.stops, consul.Stop)
	for i := range nodes {
		node := exec.CommandContext(context.WithoutCancel(ctx), "bin/troupe", "node", "--consul", consul.Address(), "--slots=1", "--name", strconv.Itoa(i),
			"--secret-file", secret, "--home", filepath.Join(dir, "home"), "--dir", dir)
		if err := node.Start(); err != nil {
			return engine{}, err
		}
		s.nodes = append(s.nodes, node.Process.Pid)
		s.stops = append(s.stops, func() { _, _ = node.Process.Signal(syscall.SIGTERM), node.Wait() })
	}
	s.cluster = client.Options{Cluster: "consul://" + consul.Address(), SecretFile: secret}
	e := troupe("troupe cluster", "--cluster", s.cluster.Cluster, "--secret-file", secret)
	e.nodes = s.nodes
	return e, awaitNodes(ctx, s.cluster, len(s.nodes))
}

func awaitNodes(ctx context.Context, options client.Options, count int) error {
	c, err := client.Open(ctx, options)
	if err != nil {
		return err
	}
	defer c.Close()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		nodes, err := c.Nodes(ctx)
		if len(nodes) == count {
			return nil
		} else if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("%d of %d nodes have started", len(nodes), count), err)
		}
	}
}

func (s *setting) reportIdle() {
	if len(s.nodes) == 0 {
		return
	}
	var before []time.Duration
	for _, pid := range s.nodes {
		before = append(before, measure.CPUTime(pid))
	}
	time.Sleep(idleTime)
	fmt.Printf("\nEach idle node's share of a core, over %s:", idleTime)
	for i, pid := range s.nodes {
		fmt.Printf(" %.2f%%", 100*(measure.CPUTime(pid)-before[i]).Seconds()/idleTime.Seconds())
	}
	fmt.Println()
}
