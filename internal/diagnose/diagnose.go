// Package diagnose finds what has held a job back. It says nothing unless the loss is large
// both as a share and in itself, so that a job that ran well gets no advice.
package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/human"
	"github.com/troupe-mr/troupe/internal/input"
	"github.com/troupe-mr/troupe/messages"
)

// The kinds of advice.
const (
	HotKey          = "hot key"
	SkewedPartition = "skewed partition"
	HugeFile        = "huge file"
	SlowNode        = "slow node"
	Spills          = "spills"
)

const (
	// Less than this takes no time worth a remark.
	leastBytes      = 8 << 20
	leastHotRecords = 50_000
	leastLostMs     = 2000
	noiseMs         = 50
	// A reducer is skewed, and a node slow, at this many times the others.
	factor = 3
)

func percent(part, whole int64) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(whole))
}

// Files looks for a file that one task must read while the other slots have nothing left to do. Total is the weight of all of the job's input.
func Files(files []input.File, splittable bool, total int64, slots int) []*messages.Advice {
	var largest input.File
	for _, f := range files {
		if !f.Splits(splittable) && f.Weight() > largest.Weight() {
			largest = f
		}
	}
	if 2*largest.Weight() < 3*total/int64(slots) || largest.Weight()-total/int64(slots) < leastBytes {
		return nil
	}
	return []*messages.Advice{{Kind: HugeFile, Text: fmt.Sprintf(
		"%q (%s) cannot be split, so one task reads %s of the input while other slots idle. Cut it into several files, or leave it uncompressed.",
		largest.Path, human.Size(largest.Size), percent(min(largest.Weight(), total), total))}}
}

// Job looks at a job's attempts, in order of their ends.
func Job(plan *messages.Plan, settings *config.Settings, attempts []*messages.AttemptRecord) []*messages.Advice {
	advice := slices.Clone(plan.GetAdvice())
	byStage := make([][]*messages.AttemptRecord, len(plan.GetStages()))
	for _, a := range attempts {
		byStage[a.GetAttempt().GetStage()] = append(byStage[a.GetAttempt().GetStage()], a)
	}
	var winners []*messages.Activity
	for i, stage := range plan.GetStages() {
		won := winnersOf(stage, byStage[i])
		if winners = append(winners, won...); stage.ReadsShuffle() && !stage.Samples() && !slices.Contains(won, nil) {
			advice = append(advice, cmp.Or(hotKey(stage, won), skew(stage, won)))
		}
	}
	advice = append(advice, slowNode(byStage), spills(settings, winners))
	return slices.DeleteFunc(advice, func(a *messages.Advice) bool { return a == nil })
}

// winnersOf has nil for each task that has not succeeded.
func winnersOf(stage *messages.Stage, attempts []*messages.AttemptRecord) []*messages.Activity {
	winners := make([]*messages.Activity, stage.GetTasks())
	for _, a := range attempts {
		if a.GetState() == messages.AttemptStatus_STATE_SUCCEEDED {
			winners[a.GetAttempt().GetTask()] = a.GetActivity()
		}
	}
	return winners
}

// largest returns the task with the most of something, and the total.
func largest(tasks []*messages.Activity, measure func(*messages.Activity) int64) (task int, total int64) {
	for i, t := range tasks {
		if total += measure(t); measure(t) > measure(tasks[task]) {
			task = i
		}
	}
	return task, total
}

// hotKey names a key that has most of the records, or without which its reducer would not stand out.
func hotKey(stage *messages.Stage, tasks []*messages.Activity) *messages.Advice {
	task, _ := largest(tasks, (*messages.Activity).GetHotKeyRecords)
	_, total := largest(tasks, (*messages.Activity).GetInputRecords)
	hot, mean := tasks[task].GetHotKeyRecords(), total/int64(len(tasks))
	excess := tasks[task].GetInputRecords() - mean
	if hot < leastHotRecords && tasks[task].GetAgeMs() < leastLostMs || hot == 0 || 2*hot <= total && (4*excess < mean || 2*hot < excess || 2*hot < mean) {
		return nil
	}
	return &messages.Advice{Kind: HotKey, Text: fmt.Sprintf(
		"%s has %s of the %d records of stage %q, and one task must reduce them all. Combine its values in the maps, or add a field to the key that spreads it.",
		tasks[task].GetHotKey(), percent(hot, total), total, stage.GetName())}
}

func skew(stage *messages.Stage, tasks []*messages.Activity) *messages.Advice {
	task, total := largest(tasks, (*messages.Activity).GetInputBytes)
	most := tasks[task].GetInputBytes()
	others := (total - most) / int64(max(len(tasks)-1, 1))
	if len(tasks) == 1 || most < factor*others || most-others < leastBytes {
		return nil
	}
	return &messages.Advice{Kind: SkewedPartition, Text: fmt.Sprintf(
		"task %d of stage %q has %s of the input: %s, where the others have %s each. Check the partitioner, or choose a key with more values.",
		task, stage.GetName(), percent(most, total), human.Size(most), human.Size(others))}
}

func spills(settings *config.Settings, winners []*messages.Activity) *messages.Advice {
	var rewritten, shuffled int64
	for _, w := range winners {
		rewritten += w.GetRewrittenBytes()
		for _, bytes := range w.GetShuffledBytes() {
			shuffled += bytes
		}
	}
	if rewritten < leastBytes || 4*rewritten < shuffled {
		return nil
	}
	remedy := "Raise --memory"
	if settings.SortMiB > 0 {
		remedy = "Raise or leave out " + config.SortMB + ", or raise --memory"
	}
	return &messages.Advice{Kind: Spills, Text: fmt.Sprintf("to shuffle %s, another %s went to disk for want of memory. %s.", human.Size(shuffled), human.Size(rewritten), remedy)}
}
