package jobdir

import (
	"context"
	"errors"
	"fmt"

	"github.com/troupe-mr/troupe/messages"
)

func bucketsFile(shuffle int32) string { return fmt.Sprint("job.buckets.", shuffle) }

// Buckets returns what has been agreed for a shuffle, or nil if nothing has.
func (j *Job) Buckets(ctx context.Context, shuffle int32) (*messages.Buckets, error) {
	agreed := &messages.Buckets{}
	if found, err := j.readIfAny(ctx, bucketsFile(shuffle), agreed); !found {
		return nil, err
	}
	return agreed, nil
}

// AgreeOnBuckets writes a proposal, unless the shuffle has one, and returns the one that stands.
func (j *Job) AgreeOnBuckets(ctx context.Context, shuffle int32, proposal *messages.Buckets) (*messages.Buckets, error) {
	read := func() (*messages.Buckets, error) { return j.Buckets(ctx, shuffle) }
	if standing, err := read(); standing != nil || err != nil {
		return standing, err
	}
	return writeOnce(ctx, j, bucketsFile(shuffle), proposal, read, errors.New("record a shuffle's ranges in the job's directory"))
}
