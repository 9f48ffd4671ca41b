// Package leftovers lets an embedded run clear up after one that was killed.
//
// An embedded job locks a file in its directory for as long as its process lives.
// A later run that gets the lock knows that nobody else will finish the job.
package leftovers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/messages"
)

// lockFile holds the path of the job's scratch directory.
const lockFile = "embedded.lock"

// A Hold is the duty to clear up after an embedded job.
type Hold struct {
	lock            *os.File
	jobDir, scratch string
}

// Take creates a job's directory, held by this process.
func Take(jobDir, scratch string) (*Hold, error) {
	if err := os.MkdirAll(jobDir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; choose a home that can be written with --home", err)
	}
	// The lock gets its name only once it is held.
	lock, err := os.CreateTemp(jobDir, "lock-")
	if err != nil {
		return nil, err
	}
	h := &Hold{lock, jobDir, scratch}
	if _, err = lock.WriteString(scratch); err == nil && tryLock(lock) {
		err = os.Rename(lock.Name(), filepath.Join(jobDir, lockFile))
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close(), os.RemoveAll(jobDir))
	}
	return h, nil
}

func tryLock(file *os.File) bool { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }

// Clear aborts the job unless it has an outcome, follows that to the end, and removes the
// job's files. Its tasks must have stopped. After an error the job is left to a later run.
func (h *Hold) Clear(ctx context.Context) error {
	defer h.lock.Close()
	if err := os.RemoveAll(h.scratch); err != nil {
		return err
	}
	job, err := jobdir.Load(ctx, h.jobDir)
	if err == nil {
		_, err = commit.Finish(ctx, job, &messages.Outcome{})
	} else if errors.Is(err, fs.ErrNotExist) { // not written yet, so nothing is claimed
		err = nil
	}
	if err != nil {
		return fmt.Errorf("%w; the next run tries again to finish the job in %s", err, h.jobDir)
	}
	return jobdir.Remove(ctx, h.jobDir)
}

// Remove removes the directory of a job that has been finished.
func (h *Hold) Remove(ctx context.Context) error {
	defer h.lock.Close()
	return jobdir.Remove(ctx, h.jobDir)
}

// Sweep clears up after each embedded job under a home whose process is gone.
func Sweep(ctx context.Context, home string) error {
	entries, err := os.ReadDir(jobdir.Root(home))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	errs := []error{err}
	for _, entry := range entries {
		if h := takeOver(filepath.Join(jobdir.Root(home), entry.Name())); h != nil {
			errs = append(errs, h.Clear(ctx))
		}
	}
	return errors.Join(errs...)
}

func takeOver(jobDir string) *Hold {
	lock, err := os.OpenFile(filepath.Join(jobDir, lockFile), os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	if tryLock(lock) {
		// Only a directory that is named after the job is ever removed.
		if scratch, err := io.ReadAll(lock); err == nil && filepath.Base(string(scratch)) == jobdir.ScratchName(filepath.Base(jobDir)) {
			return &Hold{lock, jobDir, string(scratch)}
		}
	}
	_ = lock.Close()
	return nil
}
