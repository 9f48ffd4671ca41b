// Package history keeps what is shown of a job: its status, plan, properties and attempts.
//
// The file job.history holds a History and then an AttemptRecord for each attempt, each after its length as a varint.
// A cluster writes it to the job's directory when the job ends. An embedded job's directory goes with the job, so
// its history and logs have a directory of their own.
package history

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/messages"
)

const (
	version  = 1
	fileName = "job.history"
)

// A Job is the content of a job.history.
type Job struct {
	*messages.History
	// Attempts holds those that have ended, in order of their ends, and then the live ones.
	Attempts []*messages.AttemptRecord
}

// Of leaves out what may hold secrets, but for what a replay needs once something has failed.
func Of(job *jobdir.Job, status *messages.JobStatus, attempts []*messages.AttemptRecord) Job {
	plan := proto.CloneOf(job.Plan)
	if plan.Program = nil; status.GetFailedAttempt() == nil && status.GetFailure().GetAttempt() == nil {
		plan.Draft = nil
	}
	return Job{&messages.History{Version: version, Status: status, Plan: plan, Properties: job.Properties.HideSecrets(), WrittenUnixMs: time.Now().UnixMilli()}, attempts}
}

func (j Job) encode() ([]byte, error) {
	var encoded bytes.Buffer
	_, err := protodelim.MarshalTo(&encoded, j.History)
	for i := 0; i < len(j.Attempts) && err == nil; i++ {
		_, err = protodelim.MarshalTo(&encoded, j.Attempts[i])
	}
	return encoded.Bytes(), err
}

// Write stores the history of a cluster's job in its directory, unless that has been done.
func (j Job) Write(ctx context.Context, dir string) error {
	store, err := storage.For(dir)
	if err != nil {
		return err
	}
	encoded, err := j.encode()
	if err != nil {
		return err
	}
	return storage.UnlessExists(store.WriteNew(ctx, storage.Join(dir, fileName), bytes.NewReader(encoded)))
}

// Read reads the history in a directory, with or without its attempts.
func Read(ctx context.Context, dir string, attempts bool) (Job, error) {
	location := storage.Join(dir, fileName)
	file, err := storage.OpenStream(ctx, location)
	if err != nil {
		return Job{}, err
	}
	defer file.Close()
	j, r := Job{History: &messages.History{}}, bufio.NewReaderSize(file, int(min(file.Size(), 256<<10)))
	delimited := protodelim.UnmarshalOptions{MaxSize: max(file.Size(), 1)}
	if err = delimited.UnmarshalFrom(r, j.History); err == nil && j.GetVersion() != version {
		return Job{}, fmt.Errorf("%s has format version %d, and this Troupe reads %d; upgrade Troupe", location, j.GetVersion(), version)
	}
	for err == nil && attempts {
		record := &messages.AttemptRecord{}
		if err = delimited.UnmarshalFrom(r, record); err == nil {
			j.Attempts = append(j.Attempts, record)
		} else if errors.Is(err, io.EOF) {
			attempts, err = false, nil
		}
	}
	if err != nil {
		return Job{}, fmt.Errorf("%s is damaged: %w; remove it", location, err)
	}
	return j, nil
}
