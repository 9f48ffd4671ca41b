package history

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/leftovers"
	"github.com/troupe-mr/troupe/messages"
)

// Kept is how many embedded jobs a home remembers.
const Kept = 200

// A Shelf holds the histories of a home's embedded jobs. They are private to their user, and are not synced.
type Shelf struct {
	home string
	mu   sync.Mutex
}

// NewShelf returns the shelf of a local home.
func NewShelf(home string) *Shelf { return &Shelf{home: home} }

// Root returns the directory that has one for each job.
func (s *Shelf) Root() string { return filepath.Join(s.home, "history") }

// Dir returns a job's directory, which it makes if need be.
func (s *Shelf) Dir(job string) (string, error) {
	dir := filepath.Join(s.Root(), job)
	return dir, os.MkdirAll(dir, 0o700)
}

// Interval returns how often a job with this many attempts can afford to Put its history.
func Interval(attempts int) time.Duration {
	return max(time.Second, time.Duration(attempts)*50*time.Microsecond)
}

// Put replaces a job's history, unless ctx has ended.
func (s *Shelf) Put(ctx context.Context, j Job) error {
	encoded, encodeErr := j.encode()
	s.mu.Lock()
	defer s.mu.Unlock()
	dir, dirErr := s.Dir(j.GetStatus().GetJob())
	if err := cmp.Or(encodeErr, dirErr, ctx.Err()); err != nil {
		return err
	}
	next := filepath.Join(dir, ".next")
	if err := os.WriteFile(next, encoded, 0o600); err != nil {
		return err
	}
	if err := os.Rename(next, filepath.Join(dir, fileName)); err != nil || !j.GetStatus().Ended() {
		return err
	}
	return s.prune()
}

// Read reads a job's history. A job whose program has gone without ending it counts as killed.
func (s *Shelf) Read(ctx context.Context, job string, attempts bool) (Job, error) {
	held := leftovers.Held(s.home, job) // first, as the job may end meanwhile
	j, err := Read(ctx, filepath.Join(s.Root(), job), attempts)
	status := j.GetStatus()
	if status == nil || status.Ended() || held {
		return j, err
	}
	status.State, status.EndedUnixMs = messages.JobStatus_STATE_KILLED, j.GetWrittenUnixMs()
	status.Failure = &messages.Failure{Message: "the program that ran the job was killed, or its machine went down"}
	for _, stage := range status.GetStages() {
		stage.Running = 0
	}
	for _, a := range j.Attempts {
		if a.GetState() == messages.AttemptStatus_STATE_RUNNING && a.GetSpan() != nil {
			a.State, a.Span.EndedUnixMs = messages.AttemptStatus_STATE_KILLED, j.GetWrittenUnixMs()
		}
	}
	return j, err
}

func (s *Shelf) jobs() (ids []string, err error) {
	entries, err := os.ReadDir(s.Root())
	for _, entry := range entries {
		if jobdir.ValidID(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return ids, err
}

func (s *Shelf) prune() error {
	ids, err := s.jobs()
	for _, id := range ids[:max(len(ids)-Kept, 0)] {
		if !leftovers.Held(s.home, id) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.Root(), id)))
		}
	}
	return err
}

// Recent returns the running jobs and the latest of the others, oldest first. It passes over any whose
// history is damaged, as a crash of the machine may leave it.
func (s *Shelf) Recent(ctx context.Context, ended int) (jobs []*messages.JobStatus, err error) {
	ids, err := s.jobs()
	for _, id := range ids {
		if j, err := s.Read(ctx, id, false); err == nil {
			jobs = append(jobs, j.GetStatus())
		}
	}
	slices.SortStableFunc(jobs, func(a, b *messages.JobStatus) int { return cmp.Compare(b.GetSubmittedUnixMs(), a.GetSubmittedUnixMs()) })
	jobs = slices.DeleteFunc(jobs, func(status *messages.JobStatus) bool {
		if status.Counters, status.Failure = nil, nil; status.Ended() {
			ended--
		}
		return status.Ended() && ended < 0
	})
	slices.Reverse(jobs)
	return jobs, err
}
