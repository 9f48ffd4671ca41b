package jobstate

import (
	"slices"

	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/sample"
	"github.com/troupe-mr/troupe/messages"
)

// Each task of a stage is pending, running or done.
type stage struct {
	*messages.Stage
	index       int32
	tasks       []task
	splits      []*messages.SplitMeta
	maxAttempts int

	producers, samplers []*stage
	// upstream holds the producers, theirs, and so on.
	upstream []*stage

	pending                       []int32 // in the order in which they will start
	running, done, failedAttempts int
}

type task struct {
	attempts, failures, kills int
	// granted is the one attempt that may commit. It lapses when that attempt ends.
	granted *attempt
	winner  *messages.AttemptStatus
}

func newStages(job *jobdir.Job, splits []*messages.SplitMeta) []*stage {
	stages := make([]*stage, len(job.Plan.GetStages()))
	for i, spec := range job.Plan.GetStages() {
		s := &stage{Stage: spec, index: int32(i), tasks: make([]task, spec.GetTasks()), maxAttempts: job.Settings.MaxReduceAttempts}
		if !spec.ReadsShuffle() {
			s.splits, splits, s.maxAttempts = splits[:spec.GetTasks()], splits[spec.GetTasks():], job.Settings.MaxMapAttempts
		}
		for t := range spec.GetTasks() {
			s.pending = append(s.pending, t)
		}
		stages[i] = s
	}
	for _, s := range stages {
		for _, i := range job.Plan.Producers(s.Stage) {
			s.producers = append(s.producers, stages[i])
		}
		for _, i := range job.Plan.Samplers(s.Stage) {
			s.samplers = append(s.samplers, stages[i])
		}
	}
	for _, s := range stages {
		s.addUpstream(s)
	}
	return stages
}

func (s *stage) addUpstream(of *stage) {
	for _, producer := range of.producers {
		if !slices.Contains(s.upstream, producer) {
			s.upstream = append(s.upstream, producer)
			s.addUpstream(producer)
		}
	}
}

func (s *stage) unfinished() bool { return s.done < len(s.tasks) }

func (s *stage) samples() bool { return s.GetSinks()[0].GetKind() == messages.Sink_KIND_SAMPLE }

// ready reports whether the stage's pending tasks may start. A consumer starts only
// when nothing upstream needs a slot, so that it cannot take the last one from it.
func (m *Machine) ready(s *stage) bool {
	if len(s.pending) == 0 || m.ending.verdict != undecided || slices.ContainsFunc(s.samplers, (*stage).unfinished) ||
		slices.ContainsFunc(s.upstream, func(u *stage) bool { return len(u.pending) > 0 }) {
		return false
	}
	done, total := 0, 0
	for _, producer := range s.producers {
		done, total = done+producer.done, total+len(producer.tasks)
	}
	return float64(done) >= float64(total)*m.job.Settings.SlowStartShare
}

func (m *Machine) runnable() (tasks int) {
	for _, s := range m.stages {
		if m.ready(s) {
			tasks += len(s.pending)
		}
	}
	return tasks
}

// nextStage prefers maps, which never wait in their slots.
func (m *Machine) nextStage() (next *stage) {
	for _, s := range m.stages {
		if m.ready(s) && (next == nil || len(s.upstream) < len(next.upstream)) {
			next = s
		}
	}
	return next
}

func (m *Machine) allDone() bool { return !slices.ContainsFunc(m.stages, (*stage).unfinished) }

// placementWindow bounds the search for a reducer to place, so that an assignment takes constant time.
const placementWindow = 256

// take returns the next task for a tracker: of the first reducers in line, the one with the most input there.
func (s *stage) take(t *tracker) int32 {
	best := 0
	if s.ReadsShuffle() {
		near := func(at int) int64 { return t.inputBytes[partition{s.GetShuffle(), s.pending[at]}] }
		for at := range min(len(s.pending), placementWindow) {
			if near(at) > near(best) {
				best = at
			}
		}
	}
	index := s.pending[best]
	copy(s.pending[1:], s.pending[:best])
	s.pending = s.pending[1:]
	return index
}

// launch starts an attempt at the stage's next task.
func (m *Machine) launch(s *stage, t *tracker) *messages.Launch {
	index := s.take(t)
	s.running++
	launch := &messages.Launch{Attempt: &messages.AttemptID{
		Epoch: m.run.Epoch, Restart: m.run.Restart, Stage: s.index, Task: index, Number: int32(s.tasks[index].attempts),
	}}
	s.tasks[index].attempts++
	if !s.ReadsShuffle() {
		launch.Split = s.splits[index]
	}
	if len(s.samplers) > 0 {
		launch.Boundaries = map[int32]*messages.Boundaries{}
		for _, shuffle := range s.Targets(messages.Sink_KIND_SHUFFLE) {
			launch.Boundaries[shuffle] = m.boundariesOf(shuffle, s.samplers)
		}
	}
	t.attempts = append(t.attempts, &attempt{launch: launch, stage: s, task: &s.tasks[index], sequence: m.launched})
	m.launched++
	m.counters.Add(counters.Tasks("Launched", s.ReadsShuffle()), 1)
	m.statusChanged = true
	return launch
}

func (m *Machine) boundariesOf(shuffle int32, samplers []*stage) *messages.Boundaries {
	if m.boundaries[shuffle] == nil {
		var samples []*messages.Sample
		for _, s := range samplers {
			for i := range s.tasks {
				if s.GetSinks()[0].GetTarget() == shuffle {
					samples = append(samples, s.tasks[i].winner.GetSample())
				}
			}
		}
		m.boundaries[shuffle] = sample.Boundaries(samples, int(m.job.Plan.GetShuffles()[shuffle].GetPartitions()))
	}
	return m.boundaries[shuffle]
}

// spentShuffles returns the shuffles that every consumer has finished with.
func (m *Machine) spentShuffles() (spent []int32) {
	for shuffle := range int32(len(m.job.Plan.GetShuffles())) {
		if !slices.ContainsFunc(m.stages, func(s *stage) bool { return s.ReadsShuffle() && s.GetShuffle() == shuffle && s.unfinished() }) {
			spent = append(spent, shuffle)
		}
	}
	return spent
}
