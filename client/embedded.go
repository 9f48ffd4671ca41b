package client

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"

	"github.com/rs/zerolog"

	"github.com/troupe-mr/troupe/actors/jobtracker"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/actors/taskprocess"
	"github.com/troupe-mr/troupe/actors/taskrunner"
	"github.com/troupe-mr/troupe/cluster"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/history"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/leftovers"
	"github.com/troupe-mr/troupe/internal/registry"
	"github.com/troupe-mr/troupe/internal/slots"
	"github.com/troupe-mr/troupe/internal/task"
	"github.com/troupe-mr/troupe/messages"
)

const embeddedNode = "embedded"

// An engine is an embedded node, and the duty to clear up after its jobs.
type engine struct {
	node           *cluster.Node
	registry       *registry.Registry
	shelf          *history.Shelf
	home, localDir string

	mu   sync.Mutex
	jobs map[string]*heldJob

	swept sync.Once

	outputMu sync.Mutex
	output   io.Writer
}

type heldJob struct {
	*leftovers.Hold
	definition Definition
}

func startEngine(system *supervise.System, options Options) (*engine, error) {
	home, err := config.Home(options.Home)
	if err != nil {
		return nil, err
	}
	capacity, err := cluster.Capacity{Slots: options.Slots, MemoryBytes: options.MemoryBytes}.Resolve()
	if err != nil {
		return nil, err
	}
	localHome, err := config.LocalHome(home)
	if err != nil {
		return nil, err
	}
	e := &engine{registry: registry.InMemory(), shelf: history.NewShelf(localHome), home: home, localDir: options.LocalDir, jobs: map[string]*heldJob{}, output: options.TaskOutput}
	if e.output == nil {
		e.output = os.Stderr
	}
	launch := func(ctx context.Context, order *messages.RunAttempt) (*taskrunner.Process, error) {
		dir, _ := e.shelf.Dir(order.GetJob()) // a job runs without its history, and says so at its end
		return taskrunner.Command{Output: e}.LaunchLogged(ctx, order, dir, options.Log)
	}
	if options.InProcess {
		launch = taskprocess.InProcess(options.Log, e.load)
	}
	e.node = cluster.Start(system, cluster.Config{
		Tracker:  jobtracker.Config{Node: embeddedNode, Home: home, Policy: slots.Fair, Registry: e.registry, Alone: true, Shelf: e.shelf},
		Capacity: capacity, LocalDir: options.LocalDir, Launch: launch,
	})
	return e, nil
}

// sweep clears up after the runs that were killed.
func (e *engine) sweep(ctx context.Context, log zerolog.Logger) {
	published, err := leftovers.Sweep(ctx, e.home)
	if err != nil {
		log.Warn().Err(err).Msg("could not clear up after an earlier run")
	}
	for _, job := range published {
		log.Warn().Str("job", job).Msg("finished publishing the output of an earlier run, which had been cut short")
	}
}

// Write passes on what task processes print, one at a time.
func (e *engine) Write(b []byte) (int, error) {
	e.outputMu.Lock()
	defer e.outputMu.Unlock()
	return e.output.Write(b)
}

func (e *engine) dial(context.Context) (io.ReadWriteCloser, error) {
	select {
	case <-e.node.Done():
		return nil, errors.Join(errors.New("the embedded node has stopped"), e.node.Wait())
	default:
		ours, theirs := net.Pipe()
		e.node.Serve(theirs)
		return ours, nil
	}
}

func (e *engine) hold(job string, definition Definition) error {
	scratch, _ := jobdir.Scratch(e.localDir, job)
	hold, err := leftovers.Take(e.home, job, scratch)
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.jobs[job] = &heldJob{hold, definition}
	return nil
}

func (e *engine) load(job *jobdir.Job) (task.Program, error) {
	e.mu.Lock()
	held := e.jobs[job.Plan.GetJob()]
	e.mu.Unlock()
	if held == nil {
		return nil, ErrKilled
	}
	return held.definition.Load(job)
}

// clear removes a job whose tasks have stopped, aborting it first unless it has succeeded.
func (e *engine) clear(ctx context.Context, job string, succeeded bool) (err error) {
	e.mu.Lock()
	held := e.jobs[job]
	delete(e.jobs, job)
	e.mu.Unlock()
	switch {
	case held == nil:
	case succeeded:
		_ = held.Remove(ctx) // the output is whole; a later run sweeps up
	default:
		_, err = held.Clear(ctx)
	}
	return errors.Join(err, e.registry.Forget(ctx, job))
}

// clearAll is for jobs whose JobClients were stopped. The node must have stopped too.
func (e *engine) clearAll() (err error) {
	for job := range e.jobs {
		err = errors.Join(err, e.clear(context.Background(), job, false))
	}
	return err
}
