// Package leftovers lets an embedded run clear up after one that was killed.
//
// An embedded job locks a file in its directory for as long as its process lives.
// A later run that gets the lock knows that nobody else will finish the job.
package leftovers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/storage"
)

// lockFile holds the job's directory and its scratch directory, a line each.
const lockFile = "embedded.lock"

// A Hold is the duty to clear up after an embedded job.
type Hold struct {
	lock                     *os.File
	lockDir, jobDir, scratch string
}

func lockRoot(home string) (string, error) {
	home, err := config.LocalHome(home)
	return jobdir.Root(home), err
}

// Take holds a job that is about to be staged.
func Take(home, job, scratch string) (*Hold, error) {
	root, err := lockRoot(home)
	if err != nil {
		return nil, err
	}
	h := &Hold{lockDir: filepath.Join(root, job), jobDir: jobdir.Dir(home, job), scratch: scratch}
	if err := cmp.Or(os.MkdirAll(root, 0o777), os.Mkdir(h.lockDir, 0o700)); err != nil {
		return nil, fmt.Errorf("%w; choose a home that can be written with --home", err)
	}
	// The lock gets its name only once it is held.
	if h.lock, err = os.CreateTemp(h.lockDir, "lock-"); err != nil {
		return nil, errors.Join(err, os.RemoveAll(h.lockDir))
	}
	if _, err = h.lock.WriteString(h.jobDir + "\n" + scratch); err == nil && tryLock(h.lock) {
		err = os.Rename(h.lock.Name(), filepath.Join(h.lockDir, lockFile))
	}
	if err != nil {
		return nil, errors.Join(err, h.lock.Close(), os.RemoveAll(h.lockDir))
	}
	return h, nil
}

func tryLock(file *os.File) bool { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }

// Held reports whether a living process holds a job of a local home.
func Held(home, job string) bool {
	lock, err := os.Open(filepath.Join(jobdir.Dir(home, job), lockFile))
	if err != nil {
		return false
	}
	defer lock.Close()
	return unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil
}

// Clear aborts the job unless it has an outcome, follows that to the end, and removes the job's files.
// Its tasks must have stopped. If that is not possible now, the job is left to a later run.
func (h *Hold) Clear(ctx context.Context) (published bool, err error) {
	defer h.lock.Close()
	if err := os.RemoveAll(h.scratch); err != nil && !errors.Is(err, unix.ENOTDIR) {
		return false, err
	}
	if published, err = commit.Abandon(ctx, h.jobDir); err != nil && !errors.Is(err, commit.ErrLost) {
		return false, fmt.Errorf("%w; the next run tries again to finish the job in %s", err, h.jobDir)
	}
	return published && err == nil, errors.Join(err, h.Remove(ctx))
}

// Remove removes the directory of a job that has been finished.
func (h *Hold) Remove(ctx context.Context) error {
	defer h.lock.Close()
	if err := jobdir.Remove(ctx, h.jobDir); err != nil {
		return err
	}
	return os.RemoveAll(h.lockDir)
}

// Sweep clears up after each embedded job under a home whose process is gone. It
// returns those that had already succeeded, and whose outputs are now published.
func Sweep(ctx context.Context, home string) (published []string, err error) {
	root, err := lockRoot(home)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if h := takeOver(home, root, entry.Name()); h != nil {
			ok, clearErr := h.Clear(ctx)
			if err = errors.Join(err, clearErr); ok {
				published = append(published, entry.Name())
			}
		}
	}
	return published, err
}

func takeOver(home, root, job string) *Hold {
	h := &Hold{lockDir: filepath.Join(root, job), jobDir: jobdir.Dir(home, job)}
	var err error
	if h.lock, err = os.OpenFile(filepath.Join(h.lockDir, lockFile), os.O_RDWR, 0); err != nil {
		return nil
	}
	if tryLock(h.lock) {
		content, _ := io.ReadAll(h.lock)
		jobDir, scratch, _ := strings.Cut(string(content), "\n")
		// Only a directory that is named after the job is ever removed.
		named, ok := jobdir.Scratch(filepath.Dir(scratch), job)
		if h.scratch = scratch; ok && named == scratch && (jobDir == h.jobDir || storage.IsLocal(jobDir) && storage.IsLocal(home)) {
			return h
		}
	}
	_ = h.lock.Close()
	return nil
}
