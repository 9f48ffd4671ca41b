package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// While reads follow each other, each range asked for is larger than the last.
const (
	firstRangeBytes = 64 << 10
	rangeGrowth     = 16
	maxRangeBytes   = 256 << 20
	readAttempts    = 4
	stallTimeout    = time.Minute
)

// An s3File reads one version of an object, by ranges.
type s3File struct {
	ctx      context.Context //nolint:containedctx // io.ReaderAt takes none.
	bucket   *s3Bucket
	location string

	mu         sync.Mutex
	info       Info
	body       io.ReadCloser // yields [at, end)
	at, end    int64
	rangeBytes int64
	// foreseen is the next range, if it starts where that is asked for.
	foreseen struct{ offset, end int64 }
}

func (b *s3Bucket) Open(ctx context.Context, location string) (File, error) {
	info, err := b.head(ctx, location)
	if err != nil {
		return nil, err
	}
	return &s3File{ctx: ctx, bucket: b, location: location, info: info}, nil
}

// Stat needs no request: every range is asked for on condition that the object is unchanged.
func (f *s3File) Stat() (Info, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.info, nil
}

func (f *s3File) Foresee(offset, end int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.foreseen.offset, f.foreseen.end = offset, end
}

func (f *s3File) ReadAt(b []byte, offset int64) (read int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for failures := 0; read < len(b); {
		at := offset + int64(read)
		if at >= f.info.Size {
			return read, io.EOF
		}
		if f.body == nil || at != f.at {
			if err := f.request(at, int64(len(b)-read)); err != nil {
				return read, err
			}
		}
		body := f.body
		stall := time.AfterFunc(stallTimeout, func() { _ = body.Close() })
		n, err := io.ReadFull(body, b[read:min(int64(len(b)), int64(read)+f.end-at)])
		stall.Stop()
		if read, f.at = read+n, at+int64(n); err != nil || f.at == f.end {
			f.drop()
		}
		// The SDK repeats a request that fails, but not a body that breaks off.
		if err != nil {
			if failures++; failures == readAttempts {
				return read, fmt.Errorf("read %s: the transfer keeps breaking off (%s)", f.location, err.Error())
			}
		}
	}
	return read, nil
}

func (f *s3File) request(at, wanted int64) error {
	if f.drop(); at != f.at {
		f.rangeBytes = 0
	}
	f.rangeBytes = max(min(f.rangeBytes*rangeGrowth, maxRangeBytes), firstRangeBytes, wanted)
	end := at + f.rangeBytes
	if at == f.foreseen.offset && f.foreseen.end > at {
		end = max(f.foreseen.end+firstRangeBytes, at+wanted) // the last record may go further
	}
	f.at, f.end = at, min(end, f.info.Size)
	object, err := f.bucket.client.GetObject(f.ctx, &s3.GetObjectInput{
		Bucket: f.bucket.name, Key: key(f.location), IfMatch: aws.String(f.info.Version), Range: aws.String(fmt.Sprintf("bytes=%d-%d", at, f.end-1)),
	})
	if err = f.bucket.explain(f.location, err); errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		f.info.Version = "changed"
		return fmt.Errorf("%s has changed while it was being read", f.location)
	} else if err != nil {
		return err
	}
	f.body = object.Body
	return nil
}

func (f *s3File) drop() {
	if f.body != nil {
		_ = f.body.Close()
		f.body = nil
	}
}

func (f *s3File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.drop()
	return nil
}
