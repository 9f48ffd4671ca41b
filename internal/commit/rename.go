package commit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/messages"
)

// A renamer commits by renaming directories. Beside an output OUT it keeps:
//
//	.OUT.troupe/claim              who holds the output
//	.OUT.troupe/JOB/ATTEMPT        the files of a running attempt
//	.OUT.troupe/JOB/ATTEMPT.done   those of a committed one
//	.OUT.troupe/JOB/new            becomes OUT; once it is gone, the job has published
//	.OUT.troupe/JOB/old            what OUT held before
//
// The staging directory is built, and taken apart, under a private name, so that
// the shared name never stands without its claim.
type renamer struct {
	tree             storage.Tree
	job              string
	output           *messages.Output
	staging, private string
}

const (
	claimFile = "claim"
	// Leaves room for the suffixes within a file name of 255 bytes.
	maxStemBytes = 200
)

func newRenamer(tree storage.Tree, job string, output *messages.Output) *renamer {
	stem := path.Base(output.GetPath())
	if len(stem) > maxStemBytes {
		stem = fmt.Sprintf("%x", xxh3.HashString(stem))
	}
	hidden := storage.Join(storage.Parent(output.GetPath()), "."+stem)
	return &renamer{tree: tree, job: job, output: output, staging: hidden + ".troupe", private: hidden + "." + job}
}

func (r *renamer) own(names ...string) string {
	return storage.Join(r.staging, append([]string{r.job}, names...)...)
}

func (r *renamer) exists(ctx context.Context, location string) (bool, error) {
	_, err := r.tree.Stat(ctx, location)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (r *renamer) claim(ctx context.Context, claim *messages.Claim) error {
	data, err := proto.Marshal(claim)
	if err != nil {
		return err
	}
	if err := r.tree.MkdirAll(ctx, storage.Join(r.private, r.job, "new")); err != nil {
		return fmt.Errorf("output %s: %w; a job needs to write in the directory that will hold its output", r.output.GetPath(), err)
	}
	if err := storage.WriteFile(ctx, r.tree, storage.Join(r.private, claimFile), bytes.NewReader(data)); err != nil {
		return err
	}
	if err := r.tree.Rename(ctx, r.private, r.staging); err != nil {
		if data, readErr := storage.ReadFile(ctx, r.tree, storage.Join(r.staging, claimFile)); readErr == nil {
			return heldError(r.output, data, r.staging)
		}
		return fmt.Errorf("claim output %s: %w", r.output.GetPath(), err)
	}
	// Another job may have published since Check.
	_, err = checkReplaceable(ctx, r.tree, r.output)
	return err
}

func heldError(output *messages.Output, claim []byte, staging string) error {
	holder := &messages.Claim{}
	_ = proto.Unmarshal(claim, holder) // a damaged claim still holds
	return fmt.Errorf("output %s %w: %s, submitted by %s from process %d on %s; wait for it or choose another path, and only if that job is gone for good remove %s",
		output.GetPath(), ErrHeld, holder.GetJob(), holder.GetUser(), holder.GetProcess(), holder.GetHost(), staging)
}

func (r *renamer) Create(ctx context.Context, attempt *messages.AttemptID, name string) (storage.Writer, error) {
	err := r.tree.Mkdir(ctx, r.own(attempt.Name()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, unseenError(r.output, r.own())
	} else if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return r.tree.Create(ctx, r.own(attempt.Name(), name))
}

func unseenError(output *messages.Output, staging string) error {
	return failure.Permanent(fmt.Errorf("output %s is not on storage that every node shares, or the job's staging directory %s has been removed; use a path that all nodes see",
		output.GetPath(), staging))
}

func (r *renamer) Commit(ctx context.Context, attempt *messages.AttemptID) error {
	if err := r.tree.SyncDir(ctx, r.own(attempt.Name())); err != nil {
		return err
	}
	return r.tree.Rename(ctx, r.own(attempt.Name()), r.own(attempt.Name()+".done"))
}

func (r *renamer) publish(ctx context.Context, winners []*messages.AttemptID) error {
	unpublished, err := r.exists(ctx, r.own("new"))
	if err == nil && unpublished {
		err = r.assemble(ctx, winners)
		if err == nil {
			err = r.swap(ctx)
		}
	} else if err == nil {
		if _, err := r.tree.Stat(ctx, storage.Join(r.output.GetPath(), successFile)); err != nil {
			return unseenError(r.output, r.own())
		}
	}
	if err != nil {
		return fmt.Errorf("publish %s: %w; the results are kept under %s", r.output.GetPath(), err, r.own())
	}
	return r.tree.SyncDir(ctx, storage.Parent(r.output.GetPath()))
}

// assemble leaves each winner's directory in place, so that a repeat can tell moved from lost.
func (r *renamer) assemble(ctx context.Context, winners []*messages.AttemptID) error {
	for _, winner := range winners {
		dir := r.own(winner.Name() + ".done")
		files, err := r.tree.List(ctx, dir)
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := r.tree.Rename(ctx, storage.Join(dir, file.Name), r.own("new", file.Name)); err != nil {
				return err
			}
		}
	}
	if err := r.tree.WriteNew(ctx, r.own("new", successFile), nil); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return r.tree.SyncDir(ctx, r.own("new"))
}

func (r *renamer) swap(ctx context.Context) error {
	exists, err := checkReplaceable(ctx, r.tree, r.output)
	if err != nil {
		return err
	}
	if exists {
		if err := r.tree.Rename(ctx, r.output.GetPath(), r.own("old")); err != nil {
			return err
		}
	}
	return r.tree.Rename(ctx, r.own("new"), r.output.GetPath())
}

func (r *renamer) release(ctx context.Context) error {
	held, err := r.exists(ctx, r.own())
	if err == nil && held {
		err = r.tree.Rename(ctx, r.staging, r.private)
	}
	if err != nil {
		return err
	}
	return r.tree.RemoveAll(ctx, r.private)
}
