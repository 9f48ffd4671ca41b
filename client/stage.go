package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/registry"
	"github.com/troupe-mr/troupe/internal/submit"
	"github.com/troupe-mr/troupe/internal/warehouse"
	"github.com/troupe-mr/troupe/messages"
)

// A twin with the same key holds the outputs for a moment before it takes the key.
const (
	twinPatience = 3 * time.Second
	twinInterval = 100 * time.Millisecond
)

// stage readies a request for the JobTracker, and returns the id of the job to submit.
// After an error, nothing of it is left.
func (c *Client) stage(ctx context.Context, request Request, cluster *messages.ClusterInfo) (string, error) {
	if c.engine != nil {
		c.engine.swept.Do(func() { c.engine.sweep(ctx, c.options.Log) })
	}
	job, err := c.describe(request, cluster)
	if err != nil {
		return "", err
	}
	id := job.Plan.GetJob()
	switch {
	case c.engine == nil && request.Key != "":
		return stageOnce(ctx, job, cluster, request.Key)
	case c.engine == nil:
		if err := submit.Stage(ctx, job, cluster); err != nil {
			return "", errors.Join(err, discard(ctx, job.Dir))
		}
	case request.Key != "":
		return "", errors.New("a job key needs a cluster, as an embedded job ends with its program")
	default:
		if err = c.engine.hold(id, request.Job); err == nil {
			err = submit.Stage(ctx, job, cluster)
		}
		if err != nil {
			return "", errors.Join(err, c.engine.clear(context.WithoutCancel(ctx), id, false))
		}
	}
	return id, nil
}

// stageOnce gives a key only to a job that is wholly staged, so that anyone who finds it may submit it.
func stageOnce(ctx context.Context, job *jobdir.Job, cluster *messages.ClusterInfo, key string) (id string, err error) {
	book, err := registry.Open(cluster.GetHome(), cluster.GetName())
	if err != nil {
		return "", err
	}
	if id, err = book.JobWithKey(ctx, key, job.Plan); id != "" || err != nil {
		return id, err
	}
	if err = submit.Stage(ctx, job, cluster); err == nil {
		if id, err = book.TakeKey(context.WithoutCancel(ctx), key, job.Plan); id == job.Plan.GetJob() {
			return id, nil
		}
	}
	err = errors.Join(err, discard(ctx, job.Dir))
	for deadline := time.Now().Add(twinPatience); errors.Is(err, ErrOutputHeld) || errors.Is(err, ErrOutputExists); time.Sleep(twinInterval) {
		if twin, _ := book.JobWithKey(ctx, key, job.Plan); twin != "" {
			return twin, nil
		} else if errors.Is(err, ErrOutputExists) || time.Now().After(deadline) {
			break
		}
	}
	return id, err
}

// discard takes back a cluster job that no JobTracker has accepted.
func discard(ctx context.Context, dir string) error {
	ctx = context.WithoutCancel(ctx)
	_, err := commit.Abandon(ctx, dir)
	if err == nil {
		err = jobdir.Remove(ctx, dir)
	}
	if err != nil {
		return fmt.Errorf("clear up: %w", err)
	}
	return nil
}

func (c *Client) describe(request Request, cluster *messages.ClusterInfo) (*jobdir.Job, error) {
	if request.Job == nil {
		return nil, errors.New("the request has no Job")
	}
	properties, err := c.properties(request)
	if err != nil {
		return nil, err
	}
	settings, err := properties.Settings()
	if err != nil {
		return nil, err
	}
	properties.Set(config.Warehouse, cmp.Or(settings.Warehouse, warehouse.In(cluster.GetHome())))
	plan, err := request.Job.Describe(request.Args, properties)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	plan.Job, plan.SubmittedUnixMs, plan.Cluster = jobdir.NewID(now), now.UnixMilli(), cluster.GetName()
	plan.User, plan.Name = config.UserName(), cmp.Or(settings.JobName, plan.GetName())
	for _, output := range plan.GetOutputs() {
		output.Overwrite = request.Overwrite || output.GetTable()
	}
	switch {
	case c.engine == nil && plan.GetProgram().GetBuiltin():
	case c.options.Program != "" && (c.engine == nil || submit.RunsHere(c.options.Program)):
		plan.Program.Executable, err = filepath.Abs(c.options.Program)
	default:
		plan.Program.Executable, err = os.Executable()
	}
	return &jobdir.Job{Dir: jobdir.Dir(cluster.GetHome(), plan.GetJob()), Plan: plan, Properties: properties, Settings: settings}, err
}

func (c *Client) properties(request Request) (config.Properties, error) {
	own := config.Properties{}
	for _, name := range slices.Sorted(maps.Keys(request.Properties)) {
		own.Set(name, request.Properties[name])
	}
	for _, line := range own.Warnings() {
		c.options.Log.Warn().Msg(line)
	}
	if request.Reducers != 0 {
		own.Set(config.Reduces, strconv.Itoa(request.Reducers))
	}
	if request.MaxBadRecords != 0 {
		own.Set(config.MaxBadRecords, strconv.Itoa(request.MaxBadRecords))
	}
	if request.Profile != nil {
		own.Set(config.Profile, "true")
	}
	return config.Load(c.options.ConfFiles, c.options.Properties, own)
}
