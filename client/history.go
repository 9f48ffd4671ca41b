package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/internal/tasklog"
	"github.com/troupe-mr/troupe/messages"
)

// Jobs returns the running jobs and up to ended (at most 1,000) of the others, oldest first, without counters or errors.
// Like Status and Logs, it tells an embedded client of all embedded runs that share its home.
func (c *Client) Jobs(ctx context.Context, ended int) (jobs []Status, err error) {
	list := &messages.JobList{}
	if c.Embedded() {
		list.Jobs, err = c.engine.shelf.Recent(ctx, ended)
	} else {
		list, err = ask[*messages.JobList](ctx, c, &messages.ListJobs{Ended: int32(min(ended, 1<<30))})
	}
	jobs = make([]Status, len(list.GetJobs()))
	for i, status := range list.GetJobs() {
		jobs[i] = statusOf(status)
	}
	return jobs, err
}

// jobsRoot returns the directory in which each job has its history and logs.
func (c *Client) jobsRoot(ctx context.Context) (string, error) {
	if c.Embedded() {
		return c.engine.shelf.Root(), nil
	}
	info, err := ask[*messages.ClusterInfo](ctx, c, &messages.DescribeCluster{})
	return jobdir.Root(info.GetHome()), err
}

func (c *Client) noSuchJob(name string) error {
	where := "in this cluster"
	if c.Embedded() {
		where = "among this home's embedded runs (for a cluster's, add --cluster)"
	}
	return refusalError{&messages.Refusal{NoSuchJob: true, Reason: fmt.Sprintf("there is no job %q %s, or it has expired; troupe job ls lists them", name, where)}}
}

// fullID takes a job's id, its short id, as much of the start of that as tells it apart, or one of its attempts.
func (c *Client) fullID(ctx context.Context, name string) (string, error) {
	if job, _, _ := strings.Cut(name, "."); job != "" {
		name = job
	}
	if jobdir.ValidID(name) {
		return name, nil
	}
	root, err := c.jobsRoot(ctx)
	if err != nil {
		return "", err
	}
	store, err := storage.For(root)
	if err != nil {
		return "", err
	}
	entries, err := storage.ListIfAny(ctx, store, root)
	var found []string
	for _, entry := range entries {
		if name != "" && jobdir.ValidID(entry.Name) && strings.HasPrefix(messages.ShortID(entry.Name), strings.ToLower(name)) {
			found = append(found, entry.Name)
		}
	}
	switch {
	case err != nil:
		return "", err
	case len(found) == 0:
		return "", c.noSuchJob(name)
	case len(found) > 1:
		return "", fmt.Errorf("%q could mean %s or %s; give more of the id", name, found[0], found[1])
	}
	return found[0], nil
}

func (c *Client) status(ctx context.Context, name string) (*messages.JobStatus, error) {
	id, err := c.fullID(ctx, name)
	if err != nil {
		return nil, err
	} else if !c.Embedded() {
		return ask[*messages.JobStatus](ctx, c, &messages.FollowJob{Job: id})
	}
	job, err := c.engine.shelf.Read(ctx, id, false)
	if errors.Is(err, fs.ErrNotExist) {
		err = c.noSuchJob(name)
	}
	return job.GetStatus(), err
}

// Status returns the state of a job.
func (c *Client) Status(ctx context.Context, id string) (Status, error) {
	status, err := c.status(ctx, id)
	return statusOf(status), err
}

// locate returns a job's status, and the directory of its history and logs.
func (c *Client) locate(ctx context.Context, name string) (*messages.JobStatus, string, error) {
	status, err := c.status(ctx, name)
	if err != nil {
		return nil, "", err
	}
	root, err := c.jobsRoot(ctx)
	return status, storage.Join(root, status.GetJob()), err
}

// Logs passes on what a job's task processes have printed so far, in pieces, one process after another.
func (c *Client) Logs(ctx context.Context, id string, each func(process string, piece []byte) error) error {
	_, dir, err := c.locate(ctx, id)
	if err != nil {
		return err
	}
	return tasklog.Read(ctx, dir, each)
}
