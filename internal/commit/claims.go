package commit

import (
	"context"
	"fmt"
	"strings"

	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/messages"
)

func listStaging(ctx context.Context, dir string) (store storage.Store, staging string, entries []storage.Info, err error) {
	staging = newStaging("", &messages.Output{Path: dir}).dir()
	if store, err = storage.For(dir); err == nil {
		entries, err = storage.ListIfAny(ctx, store, staging)
	}
	return store, staging, entries, err
}

// CheckUnclaimed returns ErrHeld if a job is writing to a directory.
func CheckUnclaimed(ctx context.Context, dir string) error {
	_, staging, entries, err := listStaging(ctx, dir)
	if len(entries) > 0 {
		return fmt.Errorf("%s %w; wait for it or kill it, and only if it is gone for good remove %s", dir, ErrHeld, staging)
	}
	return err
}

// CheckSettled returns an error if a directory is missing because a commit has moved it aside.
func CheckSettled(ctx context.Context, dir string) error {
	store, staging, jobs, err := listStaging(ctx, dir)
	for _, job := range jobs {
		if aside, _ := storage.Exists(ctx, store, storage.Join(staging, job.Name, "old")); job.Dir && aside {
			return fmt.Errorf("%s is being replaced by the job %s; try again once that has ended", dir, job.Name)
		}
	}
	return err
}

// StagedIn returns the directories for which a directory has staging.
func StagedIn(entries []storage.Info) (names []string) {
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name, stagingSuffix); ok && strings.HasPrefix(name, ".") {
			names = append(names, name[1:])
		}
	}
	return names
}
