package storage

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/troupe-mr/troupe/internal/background"
	"github.com/troupe-mr/troupe/messages"
)

const (
	// Amazon takes 10,000 parts of 5 MiB or more. Doubling after each thousand reaches its 5 TiB.
	firstPartBytes = 6 << 20
	partsPerSize   = 1000

	tokenKey = "troupe-upload"

	// RemoteWriterBytes is the memory that a Writer takes outside this machine's file system,
	// for the first gigabytes of its file.
	RemoteWriterBytes = 2 * firstPartBytes
)

// An s3Writer fills one part while the one before is sent.
type s3Writer struct {
	ctx    context.Context //nolint:containedctx // io.Writer takes none.
	bucket *s3Bucket
	upload *messages.Upload

	filling, spare []byte
	parts          int
	sending        background.Step // of spare
	closed         bool
}

func (b *s3Bucket) Upload(ctx context.Context, location string, upload *messages.Upload) (Writer, error) {
	upload.Token = rand.Text()
	created, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: b.name, Key: key(location), Metadata: map[string]string{tokenKey: upload.GetToken()},
	})
	if err != nil {
		return nil, b.explain(location, err)
	}
	upload.Location, upload.Id = location, aws.ToString(created.UploadId)
	return &s3Writer{ctx: ctx, bucket: b, upload: upload}, nil
}

func (w *s3Writer) Write(b []byte) (written int, err error) {
	for written < len(b) && err == nil {
		partBytes := firstPartBytes << (w.parts / partsPerSize)
		if cap(w.filling) < partBytes {
			w.filling = make([]byte, 0, partBytes)
		}
		n := min(len(b)-written, partBytes-len(w.filling))
		if w.filling, written = append(w.filling, b[written:written+n]...), written+n; len(w.filling) == partBytes {
			err = w.send()
		}
	}
	return written, err
}

func (w *s3Writer) send() error {
	if err := w.sending.Wait(); err != nil {
		return err
	}
	w.parts++
	part, number := w.filling, int32(w.parts)
	w.filling, w.spare = w.spare[:0], part
	w.sending.Start(func() error {
		sent, err := w.bucket.client.UploadPart(w.ctx, &s3.UploadPartInput{
			Bucket: w.bucket.name, Key: key(w.upload.GetLocation()), UploadId: aws.String(w.upload.GetId()), PartNumber: &number, Body: bytes.NewReader(part),
		})
		if err == nil {
			w.upload.Parts = append(w.upload.Parts, aws.ToString(sent.ETag))
		}
		return w.bucket.explain(w.upload.GetLocation(), err)
	})
	return nil
}

func (w *s3Writer) Close() (err error) {
	if len(w.filling) > 0 || w.parts == 0 {
		err = w.send()
	}
	err = cmp.Or(err, w.sending.Wait())
	w.closed = err == nil
	return err
}

// Abandon may fail to discard the upload; the job's end does so in any case.
func (w *s3Writer) Abandon() {
	if !w.closed {
		_ = w.sending.Wait()
		_ = w.bucket.abort(w.ctx, key(w.upload.GetLocation()), aws.String(w.upload.GetId()))
	}
}

func (b *s3Bucket) abort(ctx context.Context, key, id *string) error {
	_, err := b.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: b.name, Key: key, UploadId: id})
	if err = b.explain(*key, err); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (b *s3Bucket) Complete(ctx context.Context, upload *messages.Upload) error {
	whole := &types.CompletedMultipartUpload{}
	for i, tag := range upload.GetParts() {
		whole.Parts = append(whole.Parts, types.CompletedPart{PartNumber: aws.Int32(int32(i + 1)), ETag: &tag})
	}
	_, err := b.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: b.name, Key: key(upload.GetLocation()), UploadId: aws.String(upload.GetId()), MultipartUpload: whole,
	})
	if err != nil {
		object, headErr := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: key(upload.GetLocation())})
		if headErr == nil && object.Metadata[tokenKey] == upload.GetToken() { // completed before
			return nil
		}
	}
	return b.explain(upload.GetLocation(), err)
}

// AbortUploads leaves alone what lies in directories below: those may be other jobs' outputs.
func (b *s3Bucket) AbortUploads(ctx context.Context, prefix string) error {
	var uploads []types.MultipartUpload
	for pages := s3.NewListMultipartUploadsPaginator(b.client, &s3.ListMultipartUploadsInput{Bucket: b.name, Prefix: key(prefix)}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return b.explain(prefix, err)
		}
		uploads = append(uploads, page.Uploads...)
	}
	for _, upload := range uploads {
		if rest, ok := strings.CutPrefix(*upload.Key, *key(prefix)); ok && !strings.Contains(rest, "/") {
			if err := b.abort(ctx, upload.Key, upload.UploadId); err != nil {
				return err
			}
		}
	}
	return nil
}
