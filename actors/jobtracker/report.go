package jobtracker

import (
	"context"
	"errors"
	"time"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/diagnose"
	"github.com/troupe-mr/troupe/internal/history"
	"github.com/troupe-mr/troupe/messages"
)

// report passes a status on. The last one is first completed and stored.
func (j *jobActor) report(c *supervise.Context, status *messages.JobStatus) {
	if !status.Ended() {
		c.Request(c.Parent(), status)
		return
	}
	status.EndedUnixMs = time.Now().UnixMilli()
	c.Log.Info().Str("job", j.id).Stringer("state", status.GetState()).Msg("job ended")
	keep := func(context.Context) error { return nil }
	if j.machine != nil {
		attempts := j.machine.Records()
		status.Advice = diagnose.Job(j.job.Plan, j.job.Settings, attempts)
		keep = func(ctx context.Context) error { return j.keep(ctx, history.Of(j.job, status, attempts)) }
	}
	j.persist(c, func(ctx context.Context) (patience, error) {
		keepErr := keep(ctx) // first, as no later leader would see to it for a job that has been archived
		return aWhile, errors.Join(keepErr, j.config.Registry.Archive(ctx, status))
	}, func(err error) {
		if err != nil {
			c.Log.Warn().Err(err).Str("job", j.id).Msg("could not write the job's history")
		}
		j.leave(c, status)
	})
}

func (j *jobActor) keep(ctx context.Context, ended history.Job) error {
	if j.config.Shelf == nil {
		return ended.Write(ctx, j.job.Dir)
	}
	j.stopShelving()
	return j.config.Shelf.Put(ctx, ended)
}

// shelve keeps an embedded job's history up to date, as no other process can ask for it.
func (j *jobActor) shelve(ctx context.Context, c *supervise.Context, attempts int) {
	c.After(history.Interval(attempts), func() {
		status, records := j.machine.Status(), j.machine.Records()
		if !status.Ended() {
			// An error here comes up again at the job's end.
			c.Go(func(context.Context) error { return j.config.Shelf.Put(ctx, history.Of(j.job, status, records)) }, func(error) { j.shelve(ctx, c, len(records)) })
		}
	})
}
