// Package reducetask is the actor of an attempt that reads a shuffle. It has each map
// output fetched as it hears of it, merges meanwhile, and reduces when all have come.
package reducetask

import (
	"errors"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/attempt"
	"github.com/troupe-mr/troupe/actors/copier"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/task"
	"github.com/troupe-mr/troupe/messages"
)

const (
	firstBackOff = 50 * time.Millisecond
	// Another node gets 25 s, which is long enough for its lease to run out if it is dead.
	maxLocalFailures, maxRemoteFailures = 3, 9
)

type reduceTask struct {
	attempt.Steps
	queue   []*fetch
	copiers map[string]*fetch // by actor id
	mergers map[string]*actor.PID
	missing int // map outputs not yet in the inbox
}

type fetch struct {
	output   *messages.MapOutput
	failures int
}

// New returns a ReduceTask.
func New(host *task.Host, order *messages.RunAttempt) supervise.Actor {
	return &reduceTask{Steps: attempt.Steps{Host: host, Order: order}, copiers: map[string]*fetch{}, mergers: map[string]*actor.PID{}}
}

func (t *reduceTask) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		t.Prepare(c, func() { t.startShuffle(c) })
	case *messages.MapOutputs:
		for _, output := range m.GetOutputs() {
			t.queue = append(t.queue, &fetch{output: output})
		}
		t.startCopiers(c)
	case *messages.SegmentsAdded:
		t.segmentsAdded(c)
	case *messages.FinishMerging:
		if delete(t.mergers, c.Sender().GetId()); len(t.mergers) == 0 {
			t.Run(c)
		}
	case supervise.ChildStopped:
		t.childStopped(c, m)
	case *messages.CommitGranted:
		t.Commit(c, m)
	}
}

func (t *reduceTask) startShuffle(c *supervise.Context) {
	inbox := t.Attempt.Inbox()
	t.missing = int(t.Attempt.Job.Plan.GetShuffles()[t.Attempt.Stage.GetShuffle()].GetProducers())
	for _, pid := range []*actor.PID{c.Start("merger-memory", copier.NewMerger(inbox.InMemory())), c.Start("merger-disk", copier.NewMerger(inbox.OnDisk()))} {
		t.mergers[pid.GetId()] = pid
	}
	t.startCopiers(c)
}

func (t *reduceTask) startCopiers(c *supervise.Context) {
	for t.Attempt != nil && len(t.queue) > 0 && len(t.copiers) < t.Attempt.Job.Settings.ParallelCopies {
		f := t.queue[0]
		if t.queue = t.queue[1:]; f.output.GetShuffle() == t.Attempt.Stage.GetShuffle() {
			pid := c.Start(fmt.Sprint("copier-", f.output.GetProducer()), copier.NewFetcher(t.Attempt.Inbox(), f.output))
			t.copiers[pid.GetId()] = f
		}
	}
}

func (t *reduceTask) segmentsAdded(c *supervise.Context) {
	var next supervise.Message = &messages.SegmentsAdded{}
	if t.copiers[c.Sender().GetId()] != nil {
		delete(t.copiers, c.Sender().GetId())
		if t.missing--; t.missing == 0 {
			next = &messages.FinishMerging{}
		}
	}
	for _, merger := range t.mergers {
		c.Send(merger, next)
	}
	t.startCopiers(c)
}

// childStopped deals with children that have stopped without saying that they were done.
func (t *reduceTask) childStopped(c *supervise.Context, stopped supervise.ChildStopped) {
	id := stopped.PID.GetId()
	if t.mergers[id] != nil {
		t.Fail(c, errors.Join(errors.New("a merge of map outputs stopped"), stopped.Err))
	}
	f := t.copiers[id]
	if f == nil {
		return
	}
	delete(t.copiers, id)
	t.Attempt.Inbox().Count(counters.FailedShuffles, 1)
	if f.failures++; f.failures == maxRemoteFailures || f.failures == maxLocalFailures && f.output.GetTracker() == t.Order.GetTracker() {
		t.Fail(c, fmt.Errorf("fetch the output of %s from %s: %w; check that node's scratch disk, and that others can reach its --advertise address",
			f.output.GetAttempt().Name(), f.output.GetTracker(), stopped.Err))
		return
	}
	c.After(firstBackOff<<f.failures, func() {
		t.queue = append(t.queue, f)
		t.startCopiers(c)
	})
	t.startCopiers(c)
}
