package jobtracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"golang.org/x/sync/errgroup"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/jobstate"
	"github.com/troupe-mr/troupe/internal/registry"
	"github.com/troupe-mr/troupe/messages"
)

// A jobActor serves one term of a job: it feeds the machine its events, and carries out the effects.
type jobActor struct {
	config    Config
	id        string
	epoch     int32
	scheduler *actor.PID
	killed    bool
	// queued says that the job has been accepted before, and must not be dropped.
	queued bool
	// doom, if set, fails the job without running it.
	doom error

	job     *jobdir.Job
	journal *registry.Journal
	machine *jobstate.Machine // nil until the journal has been replayed
	begun   bool
	// restarts counts the job's earlier actors under this JobTracker.
	restarts int
	// stopShelving keeps a late history of the running job from replacing its last.
	stopShelving context.CancelFunc
}

func (j *jobActor) Restarts() int { return j.restarts }

func (*jobActor) Kind() supervise.Kind { return supervise.Job }

func (j *jobActor) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		j.load(c)
	case *messages.TermBegun:
		j.begin(c, m.GetReports())
	case *messages.FollowJob:
		j.killed = true
	}
	if !j.begun { // whatever is dropped is in the reports that come with TermBegun
		return
	}
	switch m := c.Message().(type) {
	case *messages.FollowJob:
		j.apply(c, j.now().Kill())
	case *messages.JobReport:
		j.apply(c, j.now().Reported(m))
	case *messages.Assignment:
		j.apply(c, j.now().Assigned(m))
	case *messages.Preempt:
		j.apply(c, j.now().Preempt())
	case *messages.ListAttempts:
		c.Respond(j.machine.Attempts(m))
	case *messages.TrackerLost:
		j.apply(c, j.now().Lost(m.GetTracker()))
	}
}

// now returns the machine, with its clock set.
func (j *jobActor) now() *jobstate.Machine {
	j.machine.NowUnixMs = time.Now().UnixMilli()
	return j.machine
}

func (j *jobActor) begin(c *supervise.Context, reports []*messages.JobReport) {
	if j.begun = true; j.config.Shelf != nil {
		var shelving context.Context
		shelving, j.stopShelving = context.WithCancel(c.Life())
		j.shelve(shelving, c, 0)
	}
	if j.killed {
		j.apply(c, j.now().Kill())
	} else if j.doom != nil {
		j.apply(c, j.now().Fail(j.doom))
	}
	j.apply(c, j.now().Start(reports))
	c.Every(jobstate.TickInterval, func() { j.apply(c, j.now().Tick()) })
}

func (j *jobActor) load(c *supervise.Context) {
	var ended *messages.JobStatus
	j.persist(c, func(ctx context.Context) (more patience, err error) {
		if ended, err = j.lastStatus(ctx); ended == nil && err == nil {
			err = j.accept(ctx)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, errForeign):
			return giveUp, err
		case j.queued:
			return forever, err
		default:
			return aWhile, err
		}
	}, func(err error) {
		switch {
		case ended != nil:
			j.leave(c, ended)
		case err != nil && j.queued:
			j.report(c, &messages.JobStatus{Job: j.id, State: messages.JobStatus_STATE_FAILED, Failure: failure.Describe(fmt.Errorf("the job's directory is gone: %w", err))})
		case errors.Is(err, fs.ErrNotExist):
			refusal := noSuchJob(j.id)
			refusal.Reason += fmt.Sprintf(". If it was just submitted: the leader %s does not see the client's files under the home %s, which must be storage that all share", j.config.Node, j.config.Home)
			j.leave(c, refusal)
		case err != nil:
			j.leave(c, &messages.Refusal{Reason: fmt.Sprint("the leader cannot take up ", j.id, ": ", err)})
		default:
			c.Log.Info().Str("job", j.id).Str("name", j.job.Plan.GetName()).Str("user", j.job.Plan.GetUser()).Int32("term", j.journal.Term).Msg("job started")
			c.Send(c.Parent(), &messages.TermBegun{Job: j.id, Term: j.journal.Term})
		}
	})
}

// lastStatus returns the last status of a job that has already ended, and which may still be on the queue.
func (j *jobActor) lastStatus(ctx context.Context) (*messages.JobStatus, error) {
	ended, err := j.config.Registry.Ended(ctx, j.id)
	if ended != nil {
		err = j.config.Registry.Archive(ctx, ended)
	}
	return ended, err
}

var errForeign = errors.New("it was not staged for this cluster")

// accept reads the job, sees to it that a later leader would know of it, and opens a term.
func (j *jobActor) accept(ctx context.Context) (err error) {
	if j.job, err = jobdir.Load(ctx, jobdir.Dir(j.config.Home, j.id)); err != nil {
		return err
	}
	if j.job.Plan.GetCluster() != j.config.Cluster {
		return errForeign
	}
	splits, splitsErr := j.job.SplitMetaInfo(ctx)
	standing, outcomeErr := j.job.Outcome(ctx)
	if err := cmp.Or(splitsErr, outcomeErr); err != nil {
		return err
	}
	var earlier []*messages.JournalEntry
	var writes errgroup.Group // side by side, the syncs cost as one
	writes.Go(func() error { return j.config.Registry.Enqueue(ctx, j.id, j.epoch) })
	writes.Go(func() (err error) {
		j.journal, earlier, err = j.config.Registry.OpenJournal(ctx, j.id, j.config.Node, j.epoch)
		return err
	})
	if err := writes.Wait(); err != nil {
		return err
	}
	if j.doom != nil { // the journal may be what brings the actor down
		earlier = nil
	}
	if j.machine = jobstate.New(j.job, splits, j.epoch, j.journal.Term, earlier); standing != nil {
		j.machine.Accept(standing)
	}
	return nil
}

func (j *jobActor) apply(c *supervise.Context, effects jobstate.Effects) {
	for _, effect := range effects {
		switch e := effect.(type) {
		case *messages.Demand:
			c.Send(j.scheduler, e)
		case *messages.Outcome:
			j.finish(c, e)
		case *messages.JobStatus:
			j.report(c, e)
		case *messages.JournalEntry:
			j.append(c, e)
		default:
			c.Send(c.Parent(), e)
		}
	}
}

// append gives up only on the entries of a job that is being aborted: the home may be full of the very files that this discards.
func (j *jobActor) append(c *supervise.Context, entry *messages.JournalEntry) {
	j.persist(c, func(ctx context.Context) (patience, error) {
		err := j.journal.Append(ctx, entry)
		if err != nil {
			err = cmp.Or(j.config.Registry.CheckEpoch(ctx, j.epoch), err)
		}
		return aWhile, err
	}, func(err error) {
		if err != nil && !j.machine.Aborting() {
			j.append(c, entry)
		} else {
			j.apply(c, j.now().Journalled())
		}
	})
}

// finish never gives up on a commit that has begun: nobody else would resume it.
func (j *jobActor) finish(c *supervise.Context, outcome *messages.Outcome) {
	var published bool
	j.persist(c, func(ctx context.Context) (more patience, err error) {
		published, err = commit.Finish(ctx, j.job, outcome)
		if err == nil || errors.Is(err, commit.ErrLost) {
			return giveUp, err
		}
		if standing, readErr := j.job.Outcome(ctx); standing.GetPublish() || readErr != nil {
			return forever, err
		} else if errors.Is(err, commit.ErrExists) {
			return giveUp, err
		}
		return aWhile, err
	}, func(err error) { j.apply(c, j.now().Finished(published, err)) })
}

func (j *jobActor) leave(c *supervise.Context, lastWord supervise.Message) {
	c.Request(c.Parent(), lastWord)
	c.Exit(nil)
}
