package jobdir

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/messages"
)

// Decide writes the job's outcome, unless it has one, and returns the one that stands.
func (j *Job) Decide(ctx context.Context, proposal *messages.Outcome) (*messages.Outcome, error) {
	proposal = proto.CloneOf(proposal)
	proposal.Version = version
	return writeOnce(ctx, j, outcomeFile, proposal, func() (*messages.Outcome, error) { return j.Outcome(ctx) }, ErrUndecided)
}

// Outcome returns the job's outcome, or nil if it has none.
func (j *Job) Outcome(ctx context.Context) (*messages.Outcome, error) {
	outcome := &messages.Outcome{}
	if found, err := j.readIfAny(ctx, outcomeFile, outcome); !found {
		return nil, err
	}
	return outcome, j.checkVersion(outcomeFile, outcome.GetVersion())
}

// ErrUndecided says that a job has no outcome, and that none could be written.
var ErrUndecided = errors.New("record the job's outcome")

// Published reports whether MarkPublished has been called.
func (j *Job) Published(ctx context.Context) (bool, error) {
	store, err := storage.For(j.Dir)
	if err != nil {
		return false, err
	}
	return storage.Exists(ctx, store, storage.Join(j.Dir, publishedFile))
}

// MarkPublished records that every output has been published.
func (j *Job) MarkPublished(ctx context.Context) error {
	store, err := storage.For(j.Dir)
	if err != nil {
		return err
	}
	return storage.Mark(ctx, store, storage.Join(j.Dir, publishedFile))
}
