// Package services starts real Consul, S3 and HDFS servers on this machine, for tests and benchmarks.
// make services installs them.
package services

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

const startTimeout = 90 * time.Second

// ErrNotInstalled says that make services has not been run.
var ErrNotInstalled = errors.New("is not installed; run make services")

// Require ends a test after an error. One that only lacks a service is skipped, except in CI.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
}

func installed(pattern string) (string, error) {
	home, _ := os.UserHomeDir()
	found, _ := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("TROUPE_SERVICES"), filepath.Join(home, ".cache", "troupe-services")), pattern))
	if len(found) == 0 {
		return "", fmt.Errorf("%s %w", pattern, ErrNotInstalled)
	}
	return found[0], nil
}

// DuckDB returns the path of its shell.
func DuckDB() (string, error) { return installed("duckdb/bin/duckdb") }

// Chromium returns the path of a browser.
func Chromium() (string, error) {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("chromium %w, and install it from your system's packages", ErrNotInstalled)
}

// Ports returns the first of n free ports in a row, each with the one 10,000 above it free
// too. They lie below the range that the kernel gives out, so they stay free.
func Ports(n int) int {
	for {
		first, free := 10_000+rand.IntN(9_000), true
		for i := 0; i < 2*n && free; i++ {
			listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+strconv.Itoa(first+i/2+i%2*10_000))
			if free = err == nil; free {
				_ = listener.Close()
			}
		}
		if free {
			return first
		}
	}
}

// A Server is a process, with its output in a file.
type Server struct {
	*os.Process
	log    string
	exited chan struct{}
}

func start(ctx context.Context, dir string, line ...string) (*Server, error) {
	log, err := os.CreateTemp(dir, "log-")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), line[0], line[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &Server{cmd.Process, log.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(s.exited)
	}()
	return s, nil
}

// await stops the server if it does not become ready.
func (s *Server) await(ctx context.Context, ready func() error) error {
	for deadline := time.After(startTimeout); ; {
		err := ready()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-s.exited:
		case <-deadline:
		case <-ctx.Done():
		}
		s.Stop()
		log, _ := os.ReadFile(s.log)
		return fmt.Errorf("the server did not start: %w\n%s", err, log[max(len(log)-4000, 0):])
	}
}

// Stop kills the server, and waits until it is gone.
func (s *Server) Stop() {
	_ = s.Signal(syscall.SIGKILL)
	<-s.exited
}
