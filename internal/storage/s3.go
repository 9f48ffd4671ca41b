package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
)

const dialTimeout = 3 * time.Second

// An s3Bucket is a Bucket. A directory exists while some object's key starts with its name.
type s3Bucket struct {
	client *s3.Client
	name   *string
}

func openS3(bucket string) (Store, error) {
	if bucket == "" {
		return nil, errors.New("name a bucket, as in s3://BUCKET/PATH")
	}
	transport := awshttp.NewBuildableClient().WithDialerOptions(func(d *net.Dialer) { d.Timeout = dialTimeout }).
		WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout, t.MaxIdleConnsPerHost = time.Minute, 32 })
	loaded, err := config.LoadDefaultConfig(context.Background(), config.WithHTTPClient(transport), config.WithDefaultRegion("us-east-1"))
	if err != nil {
		return nil, err
	}
	return &s3Bucket{name: &bucket, client: s3.NewFromConfig(loaded, func(o *s3.Options) {
		// Other servers than Amazon's seldom have a host name for each bucket, or its newer checksums.
		o.UsePathStyle = o.BaseEndpoint != nil
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})}, nil
}

func key(location string) *string {
	_, rest := cutRoot(location)
	return aws.String(strings.TrimPrefix(rest, "/"))
}

func keyPrefix(dir string) *string {
	if k := *key(dir); k != "" {
		return aws.String(k + "/")
	}
	return nil
}

// explain turns the SDK's errors into those of package fs, or adds the remedy.
func (b *s3Bucket) explain(location string, err error) error {
	api, ok := errors.AsType[smithy.APIError](err)
	switch {
	case err == nil:
		return nil
	case !ok:
		return fmt.Errorf("%s: %w; check the credentials and the endpoint (AWS_PROFILE, AWS_ACCESS_KEY_ID, AWS_ENDPOINT_URL)", location, err)
	}
	switch api.ErrorCode() {
	case "NoSuchKey", "NotFound", "NoSuchUpload":
		return fmt.Errorf("%s: %w", location, fs.ErrNotExist)
	case "PreconditionFailed":
		return fmt.Errorf("%s: %w", location, fs.ErrExist)
	case "NoSuchBucket":
		return fmt.Errorf("%s: there is no bucket %s; create it, or check its name and AWS_ENDPOINT_URL", location, *b.name)
	case "AccessDenied", "Forbidden", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken":
		return fmt.Errorf("%s: %w (%s); check the credentials (AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY) and what they may do", location, fs.ErrPermission, api.ErrorCode())
	case "PermanentRedirect", "MovedPermanently", "AuthorizationHeaderMalformed":
		return fmt.Errorf("%s: the bucket is in another region; set AWS_REGION", location)
	default:
		return fmt.Errorf("%s: %w", location, err)
	}
}

func (b *s3Bucket) head(ctx context.Context, location string) (Info, error) {
	if *key(location) == "" {
		return Info{}, fmt.Errorf("%s: %w", location, fs.ErrNotExist)
	}
	object, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: key(location)})
	if err != nil {
		return Info{}, b.explain(location, err)
	}
	return Info{Name: path.Base(location), Size: aws.ToInt64(object.ContentLength), Modified: aws.ToTime(object.LastModified), Version: aws.ToString(object.ETag)}, nil
}

// each calls visit with every page of a listing, until it returns false.
func (b *s3Bucket) each(ctx context.Context, dir string, input s3.ListObjectsV2Input, visit func(*s3.ListObjectsV2Output) bool) error {
	input.Bucket, input.Prefix = b.name, keyPrefix(dir)
	for pages := s3.NewListObjectsV2Paginator(b.client, &input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil || !visit(page) {
			return b.explain(dir, err)
		}
	}
	return nil
}

func (b *s3Bucket) Stat(ctx context.Context, location string) (Info, error) {
	info, err := b.head(ctx, location)
	if !errors.Is(err, fs.ErrNotExist) {
		return info, err
	}
	found := keyPrefix(location) == nil
	listErr := b.each(ctx, location, s3.ListObjectsV2Input{MaxKeys: aws.Int32(16)}, func(page *s3.ListObjectsV2Output) bool {
		found = found || len(page.Contents) > 0
		return !found
	})
	if listErr != nil || !found {
		return Info{}, cmp.Or(listErr, err)
	}
	return Info{Name: path.Base(location), Dir: true}, nil
}

func (b *s3Bucket) List(ctx context.Context, dir string) (entries []Info, err error) {
	prefix := aws.ToString(keyPrefix(dir))
	found := prefix == ""
	err = b.each(ctx, dir, s3.ListObjectsV2Input{Delimiter: aws.String("/")}, func(page *s3.ListObjectsV2Output) bool {
		for _, p := range page.CommonPrefixes {
			entries = append(entries, Info{Name: strings.TrimSuffix(strings.TrimPrefix(*p.Prefix, prefix), "/"), Dir: true})
		}
		for _, o := range page.Contents {
			// A console marks a folder with an object that has the folder's own name.
			if found = true; *o.Key != prefix {
				entries = append(entries, Info{Name: strings.TrimPrefix(*o.Key, prefix), Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified), Version: aws.ToString(o.ETag)})
			}
		}
		return true
	})
	if err == nil && !found && len(entries) == 0 {
		err = fmt.Errorf("%s: %w", dir, fs.ErrNotExist)
	}
	slices.SortFunc(entries, func(a, b Info) int { return cmp.Compare(a.Name, b.Name) })
	return entries, err
}

func (b *s3Bucket) WriteNew(ctx context.Context, location string, content io.ReadSeeker) error {
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: b.name, Key: key(location), Body: content, IfNoneMatch: aws.String("*")},
		func(o *s3.Options) { o.Retryer = retry.AddWithErrorCodes(o.Retryer, "ConditionalRequestConflict") })
	return b.explain(location, err)
}

func (*s3Bucket) MkdirAll(context.Context, string) error { return nil }

func (*s3Bucket) Real(_ context.Context, location string) (string, error) { return location, nil }

func (b *s3Bucket) RemoveAll(ctx context.Context, location string) (err error) {
	listErr := b.each(ctx, location, s3.ListObjectsV2Input{}, func(page *s3.ListObjectsV2Output) bool {
		err = b.delete(ctx, page.Contents)
		return err == nil
	})
	if err == nil && listErr == nil {
		_, err = b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: key(location)})
	}
	return cmp.Or(listErr, b.explain(location, err))
}

func (b *s3Bucket) delete(ctx context.Context, objects []types.Object) error {
	if len(objects) == 0 {
		return nil
	}
	batch := &types.Delete{Quiet: aws.Bool(true)}
	for _, object := range objects {
		batch.Objects = append(batch.Objects, types.ObjectIdentifier{Key: object.Key})
	}
	result, err := b.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: b.name, Delete: batch})
	if err == nil && len(result.Errors) > 0 {
		err = &smithy.GenericAPIError{Code: aws.ToString(result.Errors[0].Code), Message: aws.ToString(result.Errors[0].Message)}
	}
	return err
}
