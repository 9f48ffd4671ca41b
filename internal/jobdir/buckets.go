package jobdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/messages"
)

func bucketsFile(shuffle int32) string { return fmt.Sprint("job.buckets.", shuffle) }

// Buckets returns what has been agreed for a shuffle, or nil if nothing has.
func (j *Job) Buckets(ctx context.Context, shuffle int32) (*messages.Buckets, error) {
	agreed := &messages.Buckets{}
	if err := j.readMessage(ctx, bucketsFile(shuffle), agreed); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return agreed, nil
}

// AgreeOnBuckets writes a proposal, unless the shuffle has one, and returns the one that stands.
func (j *Job) AgreeOnBuckets(ctx context.Context, shuffle int32, proposal *messages.Buckets) (*messages.Buckets, error) {
	if standing, err := j.Buckets(ctx, shuffle); standing != nil || err != nil {
		return standing, err
	}
	store, err := storage.For(j.Dir)
	if err != nil {
		return nil, err
	}
	writeErr := storage.WriteMessage(ctx, store, storage.Join(j.Dir, bucketsFile(shuffle)), proposal)
	if writeErr == nil {
		return proposal, nil
	}
	standing, err := j.Buckets(ctx, shuffle)
	if standing == nil && err == nil {
		return nil, writeErr
	}
	return standing, err
}
