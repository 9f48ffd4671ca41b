package mr

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/cli"
)

// DefineDriver names a function that runs jobs one after another, deciding from their
// results what to run next. It runs at the client only. List every job that it may run.
func DefineDriver(name string, drive func(*Driver) error, jobs ...*Job) *Job {
	return &Job{name: name, drive: drive, steps: jobs}
}

// A Result holds the counters of a job that has succeeded.
type Result = client.Result

// A Driver runs jobs with the options of the command line.
type Driver struct {
	ctx    context.Context //nolint:containedctx // Lives exactly as long as the driver's function.
	job    *Job
	args   []string
	submit func(context.Context, *Job, []string) (*Result, error)
}

// Args returns the arguments of the command line, or an error unless there is one for each name.
func (d *Driver) Args(names ...string) ([]string, error) {
	if len(d.args) != len(names) {
		return nil, cli.WrongArgs(d.job.name, strings.Fields(strings.ToUpper(strings.Join(names, " "))), d.args)
	}
	return d.args, nil
}

// Run runs a job, or another driver, to its end. A driver's result is that of the last job that it ran.
func (d *Driver) Run(job *Job, args ...string) (*Result, error) {
	if !slices.Contains(d.job.steps, job) {
		return nil, fmt.Errorf("the driver %s runs %s; list that job in DefineDriver, so that task processes can find it", d.job.name, job.name)
	}
	return job.run(d.ctx, args, d.submit)
}

// Context ends when the program is interrupted.
func (d *Driver) Context() context.Context { return d.ctx }

// Run runs the job or driver on a client. The request's Job is ignored.
func (j *Job) Run(ctx context.Context, c *client.Client, request client.Request) (*Result, error) {
	return j.run(ctx, request.Args, func(ctx context.Context, job *Job, args []string) (*Result, error) {
		step := request
		step.Job, step.Args = job, args
		return c.Run(ctx, step)
	})
}

func (j *Job) run(ctx context.Context, args []string, submit func(context.Context, *Job, []string) (*Result, error)) (*Result, error) {
	if j.drive == nil {
		return submit(ctx, j, args)
	}
	var last atomic.Pointer[Result]
	last.Store(new(Result))
	err := j.drive(&Driver{ctx, j, args, func(ctx context.Context, job *Job, args []string) (*Result, error) {
		result, err := submit(ctx, job, args)
		if err == nil {
			last.Store(result)
		}
		return result, err
	}})
	if err != nil {
		return nil, err
	}
	return last.Load(), nil
}
