package task

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/internal/arena"
	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/merge"
	"github.com/troupe-mr/troupe/internal/pulse"
	"github.com/troupe-mr/troupe/internal/shuffle"
	"github.com/troupe-mr/troupe/messages"
)

// The places of errors for which no record is to blame.
const (
	InSpill = "a spill"
	InWrite = "a write of the output"
)

// An Attempt is one try at a task. Its methods are for the goroutine that runs the stage's function.
type Attempt struct {
	Job      *jobdir.Job
	ID       *messages.AttemptID
	Stage    *messages.Stage
	Memory   *arena.Arena
	Counters counters.Set
	// InputFile is the file that a map task is reading.
	InputFile string
	// Screen is nil but in the map tasks of a job that may reject records.
	Screen *Screen
	// Pulse may be beaten by any goroutine.
	Pulse pulse.Pulse

	ctx        context.Context //nolint:containedctx // Lives exactly as long as Run.
	order      *messages.RunAttempt
	program    Program
	budget     budget
	dir        string
	cpuAtStart time.Duration

	source      shuffle.Source
	inbox       *shuffle.Inbox
	mergers     []*merge.Merger
	outputs     map[int32]commit.Output
	sample      *messages.Sample
	largest     []*messages.PartitionSize
	fingerprint uint64

	activity activity
	// summary holds the fields of its Activity that are known only at its end.
	summary *messages.Activity
	profile *bytes.Buffer

	note    atomic.Pointer[string]
	stopped atomic.Bool
	err     error
	place   func() string
}

// Run runs the stage's function, and leaves its files ready to be committed.
func (a *Attempt) Run(ctx context.Context) error {
	a.ctx = ctx
	defer context.AfterFunc(ctx, func() { a.stopped.Store(true) })()
	if err := failure.Catch(func() error { return a.program(a) }); err != nil {
		a.Fail(err)
	}
	if a.Job.Settings.FailFirstAttempt && a.ID.GetTask() == 0 && a.ID.GetNumber() == 0 {
		a.Fail(errors.New("failed on purpose, as " + config.FailFirstAttempt + " asks"))
	}
	if a.Err() == nil && a.NeedsCommit() {
		a.activity.enter(messages.Activity_Phase_KIND_COMMIT)
	}
	if err := a.storeProfile(); err != nil {
		fmt.Fprintln(os.Stderr, "the profile lacks an attempt:", err)
	}
	return cmp.Or(a.Err(), os.RemoveAll(a.dir))
}

// Context ends when the attempt is killed.
func (a *Attempt) Context() context.Context { return a.ctx }

// Dir returns the attempt's own scratch directory, which goes when it ends.
func (a *Attempt) Dir() string { return a.dir }

// LocalDir returns the job's scratch directory on this node.
func (a *Attempt) LocalDir() string { return a.order.GetLocalDir() }

// SetNote says what the attempt is doing. Any goroutine may call it, and Note.
func (a *Attempt) SetNote(note string) { a.note.Store(&note) }

// Note returns the latest that SetNote has been given.
func (a *Attempt) Note() string { return *cmp.Or(a.note.Load(), new(string)) }

// Fail ends the attempt with an error, at the place that it has reached. The first error stands.
func (a *Attempt) Fail(err error) {
	if a.err == nil {
		a.err = failure.At(a.Place(), err)
	}
	// The screen may yet take the error back, and a combiner that saw a stop would drop records.
	if a.Screen.Current() == 0 {
		a.stopped.Store(true)
	}
}

// Abort is Fail that also unwinds the user's code. The failure stands even if that recovers.
func (a *Attempt) Abort(err error) {
	a.Fail(err)
	panic(failure.Abort{Err: err})
}

// Place describes the record being worked on, if there is one.
func (a *Attempt) Place() string {
	if a.place == nil {
		return ""
	}
	return a.place()
}

// Stopped reports whether the attempt has failed or been killed. Sources ask before each record, so it counts as progress.
func (a *Attempt) Stopped() bool {
	a.Pulse.Beat()
	return a.stopped.Load()
}

// Err says why the attempt has stopped.
func (a *Attempt) Err() error { return cmp.Or(a.err, a.ctx.Err()) }

// Reading runs a source's loop. While it runs, place says which record a failure is about.
func (a *Attempt) Reading(place func() string, read func() error) error {
	a.place = place
	if err := failure.Catch(read); err != nil {
		a.Fail(err)
	}
	a.place = nil
	return a.Err()
}

// NeedsCommit reports whether the attempt has written files of an output.
func (a *Attempt) NeedsCommit() bool { return len(a.outputs) > 0 }

// Commit keeps those files. It must have been granted.
func (a *Attempt) Commit(ctx context.Context) error {
	for _, output := range a.outputs {
		if err := output.Commit(ctx, a.ID); err != nil {
			return err
		}
	}
	return nil
}

// Succeeded returns the last status of an attempt that has run and committed.
func (a *Attempt) Succeeded() *messages.AttemptStatus {
	total := counters.Set{}
	total.AddAll(a.Counters.List())
	if a.inbox != nil {
		total.AddAll(a.inbox.Counters().List())
	}
	for _, merger := range a.mergers {
		total.Add(counters.SpilledRecords, merger.Spilled.Load())
		a.summary.RewrittenBytes += merger.RewrittenBytes.Load()
	}
	proto.Merge(a.summary, a.Activity())
	a.summary.DoneBytes = a.summary.GetInputBytes()
	total.Add(counters.CPUMilliseconds, (cpuTime() - a.cpuAtStart).Milliseconds())
	return &messages.AttemptStatus{
		Attempt: a.ID, State: messages.AttemptStatus_STATE_SUCCEEDED, Counters: total.List(), Sample: a.sample, LargestPartitions: a.largest, Fingerprint: a.fingerprint,
		Activity: a.summary,
	}
}

func (a *Attempt) newMerger(bufferBytes int) *merge.Merger {
	settings := a.Job.Settings
	m := &merge.Merger{Factor: settings.SortFactor, BufferBytes: bufferBytes, Compression: settings.ShuffleCompression(), Memory: a.Memory, Dir: a.dir, Pulse: &a.Pulse}
	a.mergers = append(a.mergers, m)
	return m
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// TooLarge returns the error for a record over the limit.
func TooLarge(settings *config.Settings) error {
	return failure.Permanent(fmt.Errorf("a record is over the limit of %d bytes; check the input's line ends, or raise %s",
		settings.MaxRecordBytes, config.MaxRecordSize))
}
