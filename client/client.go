// Package client submits jobs, waits for them and kills them, embedded or on a cluster.
// It is what mr.Main uses, and what a Go service uses to run jobs of its own.
//
// Tasks run in new processes of the same executable, so its main must call mr.Serve first.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/actors/taskprocess"
	"github.com/troupe-mr/troupe/internal/config"
)

// Options say where jobs run, and what all of them have in common. The zero value is usable.
type Options struct {
	// Cluster is consul://HOST:PORT[/NAME], or a node's HOST:PORT. The default is the property
	// troupe.cluster, or $TROUPE_CLUSTER. With none, or with Local set, jobs run embedded.
	Cluster string
	Local   bool
	// SecretFile holds the cluster's secret. The default is $TROUPE_SECRET_FILE, or ~/.troupe/secret.
	SecretFile string
	// Program is a build of this program for the nodes' platform. The default is this executable,
	// which an embedded job also uses if Program is for another platform.
	Program string

	// ConfFiles are Hadoop XML files, read in order. Properties override them.
	ConfFiles  []string
	Properties map[string]string
	// Log gets warnings. The zero value logs nothing.
	Log zerolog.Logger

	// The rest are for embedded jobs. A cluster's nodes have their own.

	// Home holds job directories. The default is $TROUPE_HOME, or ~/.troupe.
	Home string
	// LocalDir holds scratch files. The default is the system's temporary directory.
	LocalDir string
	// Slots is how many tasks run at once. The default is the number of cores.
	Slots int
	// MemoryBytes is the budget of all slots together. The default is half the machine's memory.
	MemoryBytes int64
	// InProcess runs tasks in goroutines, not processes: for tests and debuggers.
	InProcess bool
	// TaskOutput gets what task processes print. The default is standard error.
	TaskOutput io.Writer
}

// A Client is safe for concurrent use.
type Client struct {
	options Options
	system  *supervise.System
	dial    func(context.Context) (io.ReadWriteCloser, error)
	engine  *engine     // nil for a cluster
	tls     *tls.Config // nil for an embedded client

	mu      sync.Mutex
	roots   map[*supervise.Root]bool // the actors that it has started, while they live
	started int
	closed  bool
}

var errClosed = errors.New("the client has been closed")

// Open starts a client. Before its first job, an embedded one clears up after runs that were killed. The caller must close it.
func Open(_ context.Context, options Options) (*Client, error) {
	if taskprocess.Is() {
		return nil, errors.New("this process was started to run tasks; call mr.Serve at the start of main")
	}
	err := options.resolve()
	if err != nil {
		return nil, err
	}
	c := &Client{options: options, system: supervise.NewSystem(options.Log), roots: map[*supervise.Root]bool{}}
	if options.Cluster != "" {
		c.dial, c.tls, err = dialer(options)
	} else if c.engine, err = startEngine(c.system, options); err == nil {
		c.dial = c.engine.dial
	}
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
	for _, line := range properties.Warnings() {
		o.Log.Warn().Msg(line)
	}
	settings, err := properties.Settings()
	if err != nil {
		return err
	}
	if o.Cluster = cmp.Or(o.Cluster, settings.Cluster, os.Getenv(ClusterVariable)); o.Local || o.InProcess {
		if o.Cluster != "" && !o.Local {
			o.Log.Warn().Msg("the job runs in this process, not on the cluster " + o.Cluster)
		}
		o.Cluster = ""
	}
	o.LocalDir, err = filepath.Abs(cmp.Or(o.LocalDir, settings.LocalDir, os.TempDir()))
	return err
}

// Embedded reports whether the client's jobs run inside this process's own node.
func (c *Client) Embedded() bool { return c.engine != nil }

// start runs an actor that Close will stop.
func (c *Client) start(a supervise.Actor) (*supervise.Root, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errClosed
	}
	c.started++
	root := c.system.Start(fmt.Sprint("client-", c.started), a)
	c.roots[root] = true
	go func() {
		<-root.Done()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.roots, root)
	}()
	return root, nil
}

func (c *Client) newCaller() *caller { return &caller{dial: c.dial, embedded: c.Embedded()} }

// Close kills the embedded jobs that are still running, and leaves no process or scratch
// file. Jobs on a cluster go on. Actors made from Props must have been stopped.
func (c *Client) Close() (err error) {
	c.mu.Lock()
	c.closed = true
	roots := slices.Collect(maps.Keys(c.roots))
	c.mu.Unlock()
	for _, root := range roots {
		root.Send(leave{})
	}
	for _, root := range roots {
		<-root.Done()
	}
	if c.engine != nil {
		err = c.engine.node.Stop()
	}
	c.system.Close()
	if c.engine != nil {
		err = errors.Join(err, c.engine.clearAll())
	}
	return err
}

// leave tells an actor that its client is closing.
type leave struct{}
