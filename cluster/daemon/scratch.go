package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/troupe-mr/troupe/actors/taskrunner"
	"github.com/troupe-mr/troupe/internal/blob"
	"github.com/troupe-mr/troupe/internal/identity"
	"github.com/troupe-mr/troupe/messages"
)

const scratchPrefix = "troupe-node-"

// A scratch is a node's private directory. The node locks it for life, so that a
// later one can tell, and remove, those of nodes that were killed.
type scratch struct {
	dir  string
	lock *os.File
}

func lockDir(dir string) (*os.File, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func openScratch(localDir, cluster, node string) (*scratch, error) {
	if err := os.MkdirAll(localDir, 0o777); err != nil {
		return nil, fmt.Errorf("%w; name a directory that can be written with --dir", err)
	}
	entries, _ := os.ReadDir(localDir)
	for _, entry := range entries {
		dir := filepath.Join(localDir, entry.Name())
		// Only a directory that has been locked has a cache.
		if _, err := os.Stat(cacheIn(dir)); err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), scratchPrefix) {
			if lock, err := lockDir(dir); err == nil {
				_ = (&scratch{dir, lock}).remove() // another user's is not this node's to remove
			}
		}
	}
	s := &scratch{dir: filepath.Join(localDir, scratchPrefix+cluster+"-"+node)}
	err := os.Mkdir(s.dir, 0o700)
	if err == nil || os.IsExist(err) { // what could not be removed above is used again
		s.lock, err = lockDir(s.dir)
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, fmt.Errorf("%s is in use by a node named %s; give this one another --name", s.dir, node)
	}
	if err == nil && !isPrivate(s.dir) {
		err = errors.Join(fmt.Errorf("%s is not this user's alone", s.dir), s.lock.Close())
	}
	if err != nil {
		return nil, fmt.Errorf("%w; name a directory that can be written with --dir", err)
	}
	return s, os.MkdirAll(cacheIn(s.dir), 0o700)
}

// isPrivate guards against a directory that another user has prepared: programs are run from it.
func isPrivate(dir string) bool {
	var stat unix.Stat_t
	return unix.Lstat(dir, &stat) == nil && int(stat.Uid) == os.Geteuid() && stat.Mode&(unix.S_IFMT|0o077) == unix.S_IFDIR
}

func cacheIn(dir string) string { return filepath.Join(dir, "cache") }

func (s *scratch) remove() error { return errors.Join(os.RemoveAll(s.dir), s.lock.Close()) }

// launcher starts a job's program from the cache, with credentials for its shuffle and a log in its directory.
func (s *scratch) launcher(authority *identity.Authority, log zerolog.Logger) taskrunner.Launcher {
	return func(ctx context.Context, order *messages.RunAttempt) (_ *taskrunner.Process, err error) {
		order.CacheDir = cacheIn(s.dir)
		if order.GetExecutable() == "" {
			order.Executable, err = os.Executable()
		} else {
			order.Executable, err = blob.Cache(ctx, order.GetCacheDir(), order.GetExecutable())
		}
		if err != nil {
			return nil, fmt.Errorf("fetch the program: %w", err)
		}
		if order.Credentials, err = authority.ForTask(order.GetJob()); err != nil {
			return nil, err
		}
		return taskrunner.Command{Dir: order.GetLocalDir()}.LaunchLogged(ctx, order, order.GetJobDir(), log)
	}
}
