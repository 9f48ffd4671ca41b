// Package layout fixes, at submission, how many tasks each stage of a plan has and what they read.
package layout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/diagnose"
	"github.com/troupe-mr/troupe/internal/input"
	"github.com/troupe-mr/troupe/messages"
)

// A task is worth starting for the least of these many bytes, and costs too much to repeat above the most.
const (
	leastSplitBytes   = 2 << 20
	mostSplitBytes    = 1 << 30
	leastReducerBytes = 4 << 20
	mostReducerBytes  = 1 << 30

	// MaxTasks bounds the memory that a job takes in its client and in the JobTracker.
	MaxTasks = 1_000_000
)

// A Layout is what Fix has found.
type Layout struct {
	// Splits are in order of stage and task.
	Splits []*messages.Split
	// InputPlaces holds where the inputs really are.
	InputPlaces []string

	files map[int32][]input.File // by stage function
}

// Fix lists a plan's inputs, fills in its task counts, and adds the stages that sample.
func Fix(ctx context.Context, plan *messages.Plan, settings *config.Settings, slots int) (*Layout, error) {
	l := &Layout{files: map[int32][]input.File{}}
	for _, stage := range plan.GetStages() {
		if !stage.ReadsShuffle() {
			if err := l.cut(ctx, plan, stage, settings, slots); err != nil {
				return nil, err
			}
		}
	}
	for _, stage := range plan.GetStages() {
		plan.Advice = append(plan.Advice, diagnose.Files(l.files[stage.GetFunction()], stage.GetInput().GetSplittable(), plan.GetInputBytes(), slots)...)
	}
	chosen := min(taskCount(plan.GetInputBytes(), slots, leastReducerBytes, mostReducerBytes), config.MaxPartitions)
	for _, shuffle := range plan.GetShuffles() {
		shuffle.Partitions = cmp.Or(shuffle.GetPartitions(), int32(settings.Reduces), int32(chosen))
	}
	for _, stage := range plan.GetStages() {
		if stage.ReadsShuffle() {
			stage.Tasks = plan.GetShuffles()[stage.GetShuffle()].GetPartitions()
		}
	}
	if err := l.addRejects(ctx, plan, settings.MaxBadRecords > 0); err != nil {
		return nil, err
	}
	numberProducers(plan)
	l.addSampling(plan)
	return l, nil
}

// Digest differs if any task of the plan would have other input.
func (l *Layout) Digest(plan *messages.Plan) uint64 {
	hash := xxh3.New()
	for _, stage := range plan.GetStages() {
		fmt.Fprintln(hash, stage.GetTasks())
	}
	for i, split := range l.Splits {
		for _, s := range split.GetSections() {
			fmt.Fprintln(hash, i, s.GetPath(), s.GetStart(), s.GetEnd(), s.GetFileVersion())
		}
	}
	return hash.Sum64()
}

func (l *Layout) cut(ctx context.Context, plan *messages.Plan, stage *messages.Stage, settings *config.Settings, slots int) error {
	nested := input.ReadNested
	if settings.IgnoreNested {
		nested = input.SkipNested
	} else if !settings.Recursive {
		nested = input.RefuseNested
	}
	listing, err := input.List(ctx, stage.GetInput().GetPatterns(), nested)
	if err != nil {
		return err
	}
	var splits []*messages.Split
	weight := input.Weight(listing.Files)
	if spec := stage.GetInput(); spec.GetBareTasks() > 0 {
		splits = bareSplits(spec.GetBareTasks())
	} else if spec.GetCutting() != messages.Input_CUTTING_UNSPECIFIED || spec.GetLinesPerSplit() > 0 {
		splits, err = cutAsHadoop(ctx, stage, listing.Files, settings, slots)
		for _, output := range plan.GetOutputs() { // on Hadoop, no input means no map, and so no part of its
			output.Lazy = output.GetLazy() || output.GetOldNames() && len(listing.Files) == 0
		}
	} else {
		splits, err = l.cutEvenly(spec, listing.Files, weight, settings, slots)
	}
	stage.Tasks = int32(len(splits))
	plan.InputBytes += weight
	l.Splits = append(l.Splits, splits...)
	l.InputPlaces = append(l.InputPlaces, listing.Places...)
	l.files[stage.GetFunction()] = listing.Files
	return err
}

func (l *Layout) cutEvenly(spec *messages.Input, files []input.File, weight int64, settings *config.Settings, slots int) ([]*messages.Split, error) {
	splitWeight := divideUp(weight, cmp.Or(int64(settings.Maps), taskCount(weight, slots, leastSplitBytes, mostSplitBytes)))
	splitWeight = max(min(splitWeight, cmp.Or(settings.MaxSplitBytes, splitWeight)), settings.MinSplitBytes, 1)
	if tasks := min(weight/splitWeight, splitBound(files, splitWeight)); tasks > MaxTasks-int64(len(l.Splits)) {
		return nil, fmt.Errorf("the input would make %d map tasks, and the limit is %d; raise %s", tasks, MaxTasks, config.MaxSplitSize)
	}
	return input.Cut(files, spec.GetSplittable(), splitWeight), nil
}

func bareSplits(n int32) []*messages.Split { return slices.Repeat([]*messages.Split{{}}, int(n)) }

func splitBound(files []input.File, splitWeight int64) (n int64) {
	for _, f := range files {
		n += f.Size/splitWeight + 1
	}
	return n
}

// taskCount fills the slots a whole number of times, so that none idles in the last wave.
func taskCount(bytes int64, slots int, least, most int64) int64 {
	waves := divideUp(bytes, int64(slots)*most)
	return max(min(waves*int64(slots), bytes/least), 1)
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }

// numberProducers gives each task that feeds a target its place in that target's input order.
func numberProducers(plan *messages.Plan) {
	var sinks []*messages.Sink
	tasks := map[*messages.Sink]int32{}
	for _, stage := range plan.GetStages() {
		for _, sink := range stage.GetSinks() {
			sinks, tasks[sink] = append(sinks, sink), stage.GetTasks()
		}
	}
	slices.SortStableFunc(sinks, func(a, b *messages.Sink) int { return cmp.Compare(a.GetId(), b.GetId()) })
	for _, sink := range sinks {
		var producers *int32
		if sink.GetKind() == messages.Sink_KIND_OUTPUT {
			producers = &plan.GetOutputs()[sink.GetTarget()].Producers
		} else {
			producers = &plan.GetShuffles()[sink.GetTarget()].Producers
		}
		sink.FirstProducer = *producers
		*producers += tasks[sink]
	}
}
