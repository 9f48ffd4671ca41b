package client

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/troupe-mr/troupe/actors/supervise"
)

// A Job is a job that the JobTracker has accepted.
type Job struct {
	ID string

	root   *supervise.Root
	status atomic.Pointer[Status]
	ended  Ended
}

// Wait waits until the job has ended or ctx has. A job that failed gives a *JobError.
func (j *Job) Wait(ctx context.Context) (*Result, error) {
	select {
	case <-j.root.Done():
		return j.outcome()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (j *Job) outcome() (*Result, error) {
	err := j.root.Wait()
	return j.ended.Result, cmp.Or(err, j.ended.Err)
}

// Kill asks for the job to be aborted. It is too late once its outputs are being
// published; Wait tells which it was.
func (j *Job) Kill() { j.root.Send(Kill{}) }

// Status returns the latest that has been heard of the job.
func (j *Job) Status() Status { return *j.status.Load() }
