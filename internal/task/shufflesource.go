package task

import (
	"errors"
	"fmt"

	"github.com/troupe-mr/troupe/internal/bucket"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/run"
	"github.com/troupe-mr/troupe/internal/shuffle"
	"github.com/troupe-mr/troupe/messages"
)

// Inbox returns where a reduce task's map outputs must be fetched to before it runs.
func (a *Attempt) Inbox() *shuffle.Inbox {
	if a.inbox == nil {
		a.inbox = shuffle.NewInbox(a.source, int(a.ID.GetTask()), a.newMerger(0), a.Job.Settings, a.budget.fetchBytes)
	}
	return a.inbox
}

// ReadGroups streams the last merge of a reduce task's input into read. ShowKey names a large group, at its end.
func (a *Attempt) ReadGroups(showKey func(*Groups) string, read func(*Groups) error) (err error) {
	a.activity.enter(messages.Activity_Phase_KIND_MERGE)
	stream, err := a.Inbox().Open(a.ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stream.Close()) }()
	inputBytes := *a.Inbox().Counters().Cell(counters.ReduceShuffleBytes)
	var sorted run.Iterator = stream
	packed, err := a.inputIsPacked(inputBytes)
	if err != nil {
		return err
	} else if packed {
		unpacker := bucket.NewUnpacker(a.ctx, stream, a.newMerger(a.budget.bucketBytes))
		defer func() { err = errors.Join(err, unpacker.Close()) }()
		sorted = unpacker
	}
	a.activity.enter(messages.Activity_Phase_KIND_REDUCE)
	a.activity.measure(inputBytes, func() int64 { return int64(stream.Progress() * float64(inputBytes)) })
	groups := a.NewGroups(sorted)
	groups.large = func(records int64) {
		if records > a.summary.GetHotKeyRecords() {
			a.summary.HotKey, a.summary.HotKeyRecords = showKey(groups), records
		}
	}
	err = read(groups)
	if groups.Err() != nil {
		err = groups.Err()
		a.err = err // damaged input explains whatever else went wrong
	}
	a.Counters.Add(counters.ReduceInputGroups, groups.Count)
	a.Counters.Add(counters.ReduceInputRecords, groups.Records)
	a.summary.InputRecords = groups.Records
	return err
}

func (a *Attempt) inputIsPacked(inputBytes int64) (bool, error) {
	if a.keyRanges(a.Stage.GetShuffle()) == 0 || inputBytes == 0 {
		return false, nil
	}
	agreed, err := a.Job.Buckets(a.ctx, a.Stage.GetShuffle())
	if agreed == nil && err == nil { // every map with records has seen to it
		err = fmt.Errorf("the job's directory %s lacks the file that says how its maps have written; check that all nodes see the same home at once", a.Job.Dir)
	}
	return agreed.GetUsed(), err
}
