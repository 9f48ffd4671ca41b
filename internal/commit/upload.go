package commit

import (
	"context"
	"errors"
	"io/fs"

	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/messages"
)

// An uploader commits by completing uploads, which attempts make straight to the
// final names. Beside an output OUT it keeps:
//
//	.OUT.troupe/claim             who holds the output
//	.OUT.troupe/JOB/ATTEMPT.done  the uploads of a committed attempt
//	.OUT.troupe/JOB/cleared       of the old output, only parts that will be overwritten are left
//	.OUT.troupe/JOB/published     the new one is whole
//
// OUT holds _COMMITTING while it is neither, and gets _SUCCESS last.
type uploader struct {
	staging
	bucket  storage.Bucket
	written messages.Uploads
}

func (u *uploader) file(name string) string { return storage.Join(u.output.GetPath(), name) }

func (u *uploader) holds(ctx context.Context) (bool, error) {
	holder, err := u.holder(ctx, u.bucket)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return holder.GetJob() == u.job, err
}

func (u *uploader) claim(ctx context.Context, claim *messages.Claim) error {
	if err := storage.WriteMessage(ctx, u.bucket, storage.Join(u.dir(), claimFile), claim); err != nil {
		// A request that was sent again may have met its own first copy.
		if held, _ := u.holds(ctx); !held {
			return u.refusal(ctx, u.bucket, err)
		}
	}
	_, err := checkReplaceable(ctx, u.bucket, u.output)
	return err
}

func (u *uploader) Create(ctx context.Context, _ *messages.AttemptID, name string) (storage.Writer, error) {
	if held, err := u.holds(ctx); err != nil {
		return nil, err
	} else if !held {
		return nil, u.unseen()
	}
	upload := &messages.Upload{}
	u.written.Uploads = append(u.written.Uploads, upload)
	return u.bucket.Upload(ctx, u.file(name), upload)
}

func (u *uploader) Commit(ctx context.Context, attempt *messages.AttemptID) error {
	return storage.WriteMessage(ctx, u.bucket, u.own(attempt.Name()+".done"), &u.written)
}

// once does a step of the job's, unless a marker says that it has been done.
func (u *uploader) once(ctx context.Context, marker string, step func() error) error {
	done, err := storage.Exists(ctx, u.bucket, u.own(marker))
	if err == nil && !done {
		if err = step(); err == nil {
			err = storage.Mark(ctx, u.bucket, u.own(marker))
		}
	}
	return err
}

func (u *uploader) manifests(ctx context.Context, winners []winner) ([]messages.Uploads, error) {
	committed := make([]messages.Uploads, len(winners))
	return committed, inParallel(len(winners), func(i int) error {
		err := storage.ReadMessage(ctx, u.bucket, u.own(winners[i].Name()+".done"), &committed[i])
		if errors.Is(err, fs.ErrNotExist) {
			return u.lost()
		}
		return err
	})
}

func (u *uploader) verify(ctx context.Context, winners []winner) error {
	_, err := u.manifests(ctx, winners)
	if err == nil {
		_, err = checkReplaceable(ctx, u.bucket, u.output)
	}
	return err
}

func (u *uploader) publish(ctx context.Context, winners []winner) error {
	return u.once(ctx, "published", func() error {
		// The manifests are read first: without them all, the old output must stay.
		committed, err := u.manifests(ctx, winners)
		// A late repeat takes _SUCCESS away too, so it must go on to put it back.
		ctx := context.WithoutCancel(ctx)
		if err == nil {
			err = u.once(ctx, "cleared", func() error { return u.clear(ctx, committed) })
		}
		if err == nil {
			err = inParallel(len(committed), func(i int) error { return u.complete(ctx, &committed[i]) })
		}
		if err == nil {
			err = u.bucket.RemoveAll(ctx, u.file(storage.CommittingFile))
		}
		if err != nil {
			return err
		}
		return storage.Mark(ctx, u.bucket, u.file(successFile))
	})
}

func (u *uploader) complete(ctx context.Context, committed *messages.Uploads) error {
	for _, upload := range committed.GetUploads() {
		if err := u.bucket.Complete(ctx, upload); errors.Is(err, fs.ErrNotExist) {
			return u.lost()
		} else if err != nil {
			return err
		}
	}
	return nil
}

// clear spares the names that the new parts will take, so that a late repeat cannot delete those.
func (u *uploader) clear(ctx context.Context, committed []messages.Uploads) error {
	spared := map[string]bool{}
	for i := range committed {
		for _, upload := range committed[i].GetUploads() {
			spared[upload.GetLocation()] = true
		}
	}
	begun, err := storage.Exists(ctx, u.bucket, u.file(storage.CommittingFile))
	if err == nil && !begun {
		if _, err = checkReplaceable(ctx, u.bucket, u.output); err == nil {
			err = storage.Mark(ctx, u.bucket, u.file(storage.CommittingFile))
		}
	}
	if err == nil {
		err = u.bucket.RemoveAll(ctx, u.file(successFile))
	}
	if err != nil {
		return err
	}
	old, err := u.bucket.List(ctx, u.output.GetPath())
	if err != nil {
		return err
	}
	return inParallel(len(old), func(i int) error {
		if !writtenByJob(old[i]) || spared[u.file(old[i].Name)] {
			return nil
		}
		return u.bucket.RemoveAll(ctx, u.file(old[i].Name))
	})
}

func (u *uploader) release(ctx context.Context) error {
	held, err := u.holds(ctx)
	if err == nil && held {
		if err = u.bucket.AbortUploads(ctx, u.file("part-")); err == nil {
			err = u.bucket.RemoveAll(ctx, storage.Join(u.dir(), claimFile))
		}
	}
	if err != nil {
		return err
	}
	return u.bucket.RemoveAll(ctx, u.own())
}
