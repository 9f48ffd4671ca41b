package jobdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/internal/storage"
)

// readIfAny reports whether there is such a file.
func (j *Job) readIfAny(ctx context.Context, name string, m proto.Message) (bool, error) {
	err := j.readMessage(ctx, name, m)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// writeOnce writes a proposal, unless the file exists, and returns what stands. Without either, the error wraps unwritten.
func writeOnce[M proto.Message](ctx context.Context, j *Job, name string, proposal M, read func() (M, error), unwritten error) (standing M, err error) {
	store, err := storage.For(j.Dir)
	if err != nil {
		return standing, err
	}
	writeErr := storage.WriteMessage(ctx, store, storage.Join(j.Dir, name), proposal)
	if writeErr == nil {
		return proposal, nil
	}
	if standing, err = read(); err == nil && !standing.ProtoReflect().IsValid() {
		err = fmt.Errorf("%w: %w", unwritten, writeErr)
	}
	return standing, err
}
