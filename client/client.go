// Package client submits jobs, waits for them and kills them. It is what mr.Main uses,
// and what a Go service uses to run jobs of its own.
//
// Tasks run in new processes of the same executable, so its main must call mr.Serve first.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/rs/zerolog"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/actors/taskprocess"
	"github.com/troupe-mr/troupe/actors/taskrunner"
	"github.com/troupe-mr/troupe/cluster"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/leftovers"
	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/internal/task"
)

// Options say where jobs run, and what all of them have in common. The zero value is usable.
type Options struct {
	// Home holds job directories. The default is $TROUPE_HOME, or else ~/.troupe.
	Home string
	// LocalDir holds scratch files. The default is the system's temporary directory.
	LocalDir string
	// Slots is how many tasks run at once. The default is the number of cores.
	Slots int
	// MemoryBytes is the budget of all slots together. The default is half the machine's memory.
	MemoryBytes int64
	// ConfFiles are Hadoop XML files, read in order. Properties override them.
	ConfFiles  []string
	Properties map[string]string
	// InProcess runs tasks in goroutines, not processes: for tests and debuggers.
	InProcess bool
	// TaskOutput gets what task processes print. The default is standard error.
	TaskOutput io.Writer
	// Log gets warnings and, at the debug level, events. The zero value logs nothing.
	Log zerolog.Logger
}

// A Client runs jobs on an engine inside this process. It is safe for concurrent use.
type Client struct {
	options Options
	system  *supervise.System
	node    *cluster.Node

	mu     sync.Mutex
	jobs   map[string]*Job // that have not ended
	closed bool
}

// Open starts a client, and clears up after runs that were killed. The caller must close it.
func Open(ctx context.Context, options Options) (*Client, error) {
	if taskprocess.Is() {
		return nil, errors.New("this process was started to run tasks; call mr.Serve at the start of main")
	}
	if err := options.resolve(); err != nil {
		return nil, err
	}
	if err := leftovers.Sweep(ctx, options.Home); err != nil {
		options.Log.Warn().Err(err).Msg("could not clear up after an earlier run")
	}
	c := &Client{options: options, system: supervise.NewSystem(options.Log), jobs: map[string]*Job{}}
	launch := taskrunner.Exec(options.TaskOutput)
	if options.InProcess {
		launch = taskprocess.InProcess(options.Log, c.load)
	}
	var err error
	c.node, err = cluster.StartEmbedded(c.system, cluster.Config{
		Name: "embedded", Capacity: cluster.Capacity{Slots: options.Slots, MemoryBytes: options.MemoryBytes}, LocalDir: options.LocalDir, Launch: launch,
	})
	if err != nil {
		c.system.Close()
		return nil, err
	}
	return c, nil
}

func (o *Options) resolve() error {
	properties, err := config.Load(o.ConfFiles, o.Properties)
	if err != nil {
		return err
	}
	for _, line := range properties.Misspellings() {
		o.Log.Warn().Msg(line)
	}
	settings, err := properties.Settings()
	if err != nil {
		return err
	}
	if o.LocalDir, err = filepath.Abs(cmp.Or(o.LocalDir, settings.LocalDir, os.TempDir())); err != nil {
		return err
	}
	if o.TaskOutput == nil {
		o.TaskOutput = os.Stderr
	}
	if o.Home = cmp.Or(o.Home, os.Getenv("TROUPE_HOME")); o.Home == "" {
		userHome, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("%w; name a directory for jobs with --home or TROUPE_HOME", err)
		}
		o.Home = filepath.Join(userHome, ".troupe")
	}
	if o.Home, err = storage.Resolve(o.Home); err != nil {
		return err
	}
	_, err = storage.For(o.Home)
	return err
}

func (c *Client) load(job *jobdir.Job) (task.Program, error) {
	c.mu.Lock()
	running := c.jobs[job.Plan.GetJob()]
	c.mu.Unlock()
	if running == nil {
		return nil, ErrKilled
	}
	return running.definition.Load(job)
}

// Close kills the jobs that are still running, and leaves no process or scratch file.
func (c *Client) Close() error {
	c.mu.Lock()
	c.closed = true
	var running []*Job
	for _, job := range c.jobs {
		running = append(running, job)
	}
	c.mu.Unlock()
	for _, job := range running {
		job.Kill()
	}
	for _, job := range running {
		<-job.done
	}
	err := c.node.Stop()
	c.system.Close()
	return err
}
