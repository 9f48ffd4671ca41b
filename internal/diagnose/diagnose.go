// Package diagnose finds what has held a job back. It says nothing unless the loss is large
// both as a share and in itself, so that a job that ran well gets no advice.
package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/troupe-mr/troupe/internal/human"

	"github.com/troupe-mr/troupe/internal/config"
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
	leastBytes  = 8 << 20
	leastLostMs = 2000
	// A reducer is skewed, and a node slow, at this many times the others.
	factor = 3
)

func percent(part, whole int64) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(whole))
}

// Files looks for a file that one task must read while the other slots have nothing left to do.
func Files(files []input.File, splittable bool, slots int) []*messages.Advice {
	var largest input.File
	for _, f := range files {
		if !f.Splits(splittable) && f.Weight() > largest.Weight() {
			largest = f
		}
	}
	total := input.Weight(files)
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
	if hot == 0 || 2*hot <= total && (4*excess < mean || 2*hot < excess || 2*hot < mean) {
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

// work is what some attempts have got through, and in what time. Waiting for maps or a commit does not count.
type work struct{ attempts, bytes, ms int64 }

func (w work) plus(other work) work {
	return work{w.attempts + other.attempts, w.bytes + other.bytes, w.ms + other.ms}
}

func workOf(a *messages.AttemptRecord) work {
	activity := a.GetActivity()
	from, to := int64(-1), a.GetSpan().GetEndedUnixMs()-a.GetSpan().GetBegunUnixMs()
	for _, phase := range activity.GetPhases() {
		if kind := phase.GetKind(); kind == messages.Activity_Phase_KIND_COMMIT {
			to = phase.GetFromMs()
		} else if kind != messages.Activity_Phase_KIND_COPY && from < 0 {
			from = phase.GetFromMs()
		}
	}
	if from < 0 || a.GetState() == messages.AttemptStatus_STATE_FAILED {
		return work{}
	}
	w := work{1, max(activity.GetDoneBytes(), 1), max(to-from, 0)}
	if a.GetState() != messages.AttemptStatus_STATE_SUCCEEDED {
		w.attempts = 2 // that it did not finish is evidence enough
	}
	return w
}

// slowNode compares each node with the others at the same stage. One slow task may be the data's doing.
func slowNode(byStage [][]*messages.AttemptRecord) *messages.Advice {
	took, due := map[string]work{}, map[string]int64{}
	for _, attempts := range byStage {
		var all work
		byNode := map[string]work{}
		for _, a := range attempts {
			all, byNode[a.GetNode()] = all.plus(workOf(a)), byNode[a.GetNode()].plus(workOf(a))
		}
		for node, w := range byNode {
			if all.bytes > w.bytes {
				took[node] = took[node].plus(w)
				due[node] += int64(float64(all.ms-w.ms) / float64(all.bytes-w.bytes) * float64(w.bytes))
			}
		}
	}
	var advice *messages.Advice
	mostLost := int64(leastLostMs)
	for _, node := range slices.Sorted(maps.Keys(took)) {
		if w := took[node]; w.attempts >= 2 && w.ms >= factor*due[node] && w.ms-due[node] >= mostLost {
			mostLost, advice = w.ms-due[node], &messages.Advice{Kind: SlowNode, Text: fmt.Sprintf(
				"%s took %.1f s over work that the other nodes do in %.1f s. Check its load, its disk and its --slots.", node, float64(w.ms)/1000, float64(due[node])/1000)}
		}
	}
	return advice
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
