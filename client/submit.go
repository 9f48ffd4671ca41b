package client

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/internal/task"
	"github.com/troupe-mr/troupe/messages"
)

// A Definition is a job that can be submitted: what mr.Define returns.
type Definition interface {
	// Describe gives the plan for some arguments, at the client.
	Describe(args []string, properties config.Properties) (*messages.Plan, error)
	// Load gives the functions of that plan, where its tasks run.
	Load(*jobdir.Job) (task.Program, error)
}

// A Request is one run of a job.
type Request struct {
	Job  Definition
	Args []string
	// Properties override the client's.
	Properties map[string]string
	// Reducers is the number of reduce tasks of each shuffle that does not set its own. Zero lets Troupe choose.
	Reducers int
	// Overwrite lets each output replace an earlier job's, once this job has succeeded.
	Overwrite bool
	// Progress, if set, is called with each change of a running job. It must not block.
	Progress func(Progress)
}

// Run submits a job and waits for it. If ctx ends first, the job is killed.
func (c *Client) Run(ctx context.Context, request Request) (*Result, error) {
	job, err := c.Submit(ctx, request)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, job.Kill)()
	return job.Wait(context.WithoutCancel(ctx))
}

// Submit checks a job's inputs, claims its outputs and queues it. Only that much depends on ctx.
func (c *Client) Submit(ctx context.Context, request Request) (*Job, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	staged, err := c.describe(request)
	if err != nil {
		return nil, err
	}
	job, err := c.start(request, staged)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, job.Kill)()
	select {
	case <-job.accepted:
		return job, nil
	case <-job.done:
		if job.err != nil {
			return nil, job.err
		}
		return job, nil
	}
}

func (c *Client) describe(request Request) (*jobdir.Job, error) {
	own := config.Properties{}
	for _, name := range slices.Sorted(maps.Keys(request.Properties)) {
		own.Set(name, request.Properties[name])
	}
	for _, line := range own.Misspellings() {
		c.options.Log.Warn().Msg(line)
	}
	if request.Reducers != 0 {
		own.Set(config.Reduces, strconv.Itoa(request.Reducers))
	}
	properties, err := config.Load(c.options.ConfFiles, c.options.Properties, own)
	if err != nil {
		return nil, err
	}
	settings, err := properties.Settings()
	if err != nil {
		return nil, err
	}
	plan, err := request.Job.Describe(request.Args, properties)
	if err != nil {
		return nil, err
	}
	plan.Job, plan.User, plan.Name = jobdir.NewID(time.Now()), config.UserName(), cmp.Or(settings.JobName, plan.GetName())
	for _, output := range plan.GetOutputs() {
		output.Overwrite = request.Overwrite
	}
	plan.Program.Executable, err = os.Executable()
	return &jobdir.Job{Dir: storage.Join(jobdir.Root(c.options.Home), plan.GetJob()), Plan: plan, Properties: properties, Settings: settings}, err
}

func (c *Client) start(request Request, staged *jobdir.Job) (*Job, error) {
	job := &Job{ID: staged.Plan.GetJob(), definition: request.Job, accepted: make(chan struct{}), done: make(chan struct{})}
	actor := &jobClient{
		job: staged, home: c.options.Home, scratch: filepath.Join(c.options.LocalDir, jobdir.ScratchName(job.ID)),
		dial: c.node.Dial, accepted: job.accepted, progress: request.Progress,
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errors.New("the client has been closed")
	}
	started := time.Now()
	c.jobs[job.ID], job.root = job, c.system.Start("client-"+job.ID, actor)
	go func() {
		select {
		case <-job.root.Done():
		case <-c.node.Done():
			actor.nodeErr = c.node.Stop()
		}
		job.result, job.err = actor.conclude(job.root.Stop())
		if job.result != nil {
			job.result.Name, job.result.Elapsed = staged.Plan.GetName(), time.Since(started)
		}
		c.mu.Lock()
		delete(c.jobs, job.ID)
		c.mu.Unlock()
		close(job.done)
	}()
	return job, nil
}
