package registry

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/troupe-mr/troupe/internal/blob"
	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/messages"
)

// Expire removes all that is left of the jobs that ended before a time, and the programs
// and resources that are as old and that no job under the home uses.
func (r *Registry) Expire(ctx context.Context, before time.Time) error {
	expired, err := r.expiredJobs(ctx, before)
	if err != nil {
		return err
	}
	if err := r.expireKeys(ctx, before, expired); err != nil {
		return err
	}
	var errs []error
	for job, status := range expired {
		errs = append(errs, r.expireJob(ctx, job, status))
	}
	used, err := r.usedBlobs(ctx)
	if err == nil {
		err = blob.Expire(ctx, blob.Root(r.home), before, used)
	}
	return errors.Join(append(errs, err)...)
}

func (r *Registry) expiredJobs(ctx context.Context, before time.Time) (map[string]*messages.JobStatus, error) {
	entries, err := r.list(ctx, history)
	expired := map[string]*messages.JobStatus{}
	for _, entry := range entries {
		if err == nil && entry.Modified.Before(before) && jobdir.ValidID(entry.Name) {
			expired[entry.Name], err = r.Ended(ctx, entry.Name)
		}
	}
	return expired, err
}

func (r *Registry) expireKeys(ctx context.Context, before time.Time, expired map[string]*messages.JobStatus) error {
	entries, err := r.list(ctx, keys)
	for _, entry := range entries {
		if err != nil || !entry.Modified.Before(before) {
			continue
		}
		var key *messages.Registration
		if key, err = r.read(ctx, keys, entry.Name); expired[key.GetJob()] != nil {
			err = r.store.RemoveAll(ctx, storage.Join(r.dir, keys, entry.Name))
		}
	}
	return err
}

// expireJob keeps a job whose commit is still to be finished, and tries that again.
func (r *Registry) expireJob(ctx context.Context, id string, status *messages.JobStatus) error {
	dir := jobdir.Dir(r.home, id)
	if status.GetState() != messages.JobStatus_STATE_SUCCEEDED {
		if _, err := commit.Abandon(ctx, dir); err != nil && !errors.Is(err, commit.ErrLost) {
			return err
		}
	}
	if err := jobdir.Remove(ctx, dir); err != nil {
		return err
	}
	return r.store.RemoveAll(ctx, storage.Join(r.dir, history, id))
}

func (r *Registry) usedBlobs(ctx context.Context) (map[string]bool, error) {
	entries, err := storage.ListIfAny(ctx, r.store, jobdir.Root(r.home))
	if err != nil {
		return nil, err
	}
	used := map[string]bool{}
	for _, entry := range entries {
		plan, err := jobdir.LoadPlan(ctx, jobdir.Dir(r.home, entry.Name))
		// An embedded job's directory is private, and it keeps no blob here.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		used[path.Base(plan.GetProgram().GetExecutable())] = true
		for _, resource := range plan.GetResources() {
			used[path.Base(resource.GetPath())] = true
		}
	}
	return used, nil
}
