package services

import (
	"context"
	"io"
	"net/url"
	"os"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/colinmarc/hdfs/v2"
)

// Put stores a local file with the client library alone, as a measure for Troupe.
func (s *Storage) Put(ctx context.Context, local, location string) error {
	remote, err := url.Parse(location)
	if err != nil {
		return err
	}
	if s.s3 == nil {
		if err := s.hdfs.MkdirAll(path.Dir(remote.Path), 0o755); err != nil {
			return err
		} else if err := s.hdfs.CopyToRemote(local, remote.Path); !hdfs.IsErrReplicating(err) { // all has been written by then
			return err
		}
		return nil
	}
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = s.s3.PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(bucket), Key: aws.String(remote.Path[1:]), Body: file})
	return err
}

// Drain reads a file to its end with the client library alone.
func (s *Storage) Drain(ctx context.Context, location string) error {
	remote, err := url.Parse(location)
	if err != nil {
		return err
	}
	var body io.ReadCloser
	if s.s3 == nil {
		body, err = s.hdfs.Open(remote.Path)
	} else if object, getErr := s.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: aws.String(bucket), Key: aws.String(remote.Path[1:])}); getErr != nil {
		err = getErr
	} else {
		body = object.Body
	}
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, body, make([]byte, 256<<10))
	return err
}
