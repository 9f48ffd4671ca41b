package jobstate

import (
	"cmp"
	"slices"

	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/messages"
)

type stage struct {
	*messages.Stage
	index       int32
	tasks       []task
	splits      []*messages.SplitMeta
	maxAttempts int
	speculates  bool

	input    *shuffle // nil for a stage that reads files
	feeds    []feed
	samplers []*stage
	// upstream holds the producers of its input, theirs, and so on.
	upstream []*stage

	// line holds the queued tasks, the next last, among others that have left the queue.
	line []*task
	// queued and done count tasks; running counts live attempts, and fetching those that lack input.
	queued, done, running, fetching int
	failedAttempts                  int
	note                            string
	// wonAt is the length of the journal with its latest winner.
	wonAt int
	// These count input: that of its splits, of its winners, and what its live attempts have done.
	splitBytes, wonBytes, liveBytes int64
	pace
}

// A feed is a sink that is a shuffle.
type feed struct {
	*messages.Sink
	shuffle *shuffle
}

type task struct {
	stage *stage
	index int32
	// queued says that it is wanted and has no live attempt; done, that its winner stands.
	queued, done bool
	// skipped says that a replay has no use for it.
	skipped                      bool
	attempts, failures, setbacks int32

	live     []*attempt
	closures []closure
	// granted is the one attempt that may commit. It lapses when that attempt ends.
	granted   *attempt
	winner    *messages.AttemptStatus
	doneBytes int64

	failedOn   []string
	badRecords []*messages.Failure
}

func newGraph(job *jobdir.Job, splits []*messages.SplitMeta) (stages []*stage, shuffles []*shuffle) {
	for _, spec := range job.Plan.GetShuffles() {
		producers := int(spec.GetProducers())
		shuffles = append(shuffles, &shuffle{Shuffle: spec, outputs: make([]*messages.MapOutput, producers), missing: producers, unwon: producers})
	}
	for i, spec := range job.Plan.GetStages() {
		s := &stage{Stage: spec, index: int32(i), tasks: make([]task, spec.GetTasks())}
		if spec.ReadsShuffle() {
			s.input, s.maxAttempts, s.speculates = shuffles[spec.GetShuffle()], job.Settings.MaxReduceAttempts, job.Settings.SpeculateReduces
			s.input.consumers = append(s.input.consumers, s)
		} else {
			s.splits, splits = splits[:spec.GetTasks()], splits[spec.GetTasks():]
			s.maxAttempts, s.speculates = job.Settings.MaxMapAttempts, job.Settings.SpeculateMaps
			for _, split := range s.splits {
				s.splitBytes += split.GetInputBytes()
			}
		}
		for t := range s.tasks {
			s.tasks[t] = task{stage: s, index: int32(t)}
		}
		for _, sink := range spec.GetSinks() {
			if sink.GetKind() == messages.Sink_KIND_SHUFFLE {
				target := shuffles[sink.GetTarget()]
				s.feeds, target.producers = append(s.feeds, feed{sink, target}), append(target.producers, s)
			}
		}
		stages = append(stages, s)
	}
	for _, s := range stages {
		s.addUpstream(s)
		for _, i := range job.Plan.Samplers(s.Stage) {
			s.samplers = append(s.samplers, stages[i])
		}
	}
	if replay := job.Plan.GetReplay(); replay != nil {
		skipAllBut(&stages[replay.GetStage()].tasks[replay.GetTask()], stages)
	}
	return stages, shuffles
}

// skipAllBut leaves one task, and the stages on which it depends.
func skipAllBut(kept *task, stages []*stage) {
	needed := map[*stage]bool{}
	for queue := slices.Concat(kept.stage.upstream, kept.stage.samplers); len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !needed[s] {
			needed[s], queue = true, slices.Concat(queue, s.upstream, s.samplers)
		}
	}
	for _, s := range stages {
		for i := range s.tasks {
			s.tasks[i].skipped = &s.tasks[i] != kept && !needed[s]
		}
	}
}

func (s *stage) addUpstream(of *stage) {
	if of.input == nil {
		return
	}
	for _, producer := range of.input.producers {
		if !slices.Contains(s.upstream, producer) {
			s.upstream = append(s.upstream, producer)
			s.addUpstream(producer)
		}
	}
}

func (s *stage) unfinished() bool { return s.done < len(s.tasks) }

// ready reports whether the stage's queued tasks may start. A consumer starts only when nothing upstream
// needs a slot, so that it cannot take the last one from it. Samples count once no later term can replace them.
func (m *Machine) ready(s *stage) bool {
	if s.queued == 0 || m.ended() || slices.ContainsFunc(s.samplers, m.unsettled) ||
		slices.ContainsFunc(s.upstream, func(u *stage) bool { return u.queued > 0 }) {
		return false
	}
	in := s.input
	return in == nil || float64(len(in.outputs)-in.unwon) >= float64(len(in.outputs))*m.job.Settings.SlowStartShare
}

func (m *Machine) runnable() (tasks int) {
	for _, s := range m.stages {
		if m.ready(s) {
			tasks += s.queued
		}
	}
	return tasks
}

// nextStage prefers maps, which never wait in their slots, and of those the largest, so that small ones fill the gaps at the end.
func (m *Machine) nextStage() (next *stage) {
	for _, s := range m.stages {
		if m.ready(s) && (next == nil || cmp.Or(len(s.upstream)-len(next.upstream), cmp.Compare(next.taskBytes(), s.taskBytes())) < 0) {
			next = s
		}
	}
	return next
}

func (s *stage) taskBytes() int64 { return s.splitBytes / int64(max(len(s.tasks), 1)) }

// placementWindow bounds the search for a reducer to place, so that an assignment takes constant time.
const placementWindow = 256

// take returns the next task for a tracker: of the first reducers in line, the one with the most input there.
func (s *stage) take(on *tracker) *task {
	for !s.line[len(s.line)-1].queued {
		s.line = s.line[:len(s.line)-1]
	}
	best := len(s.line) - 1
	if s.input != nil && s.line[best].failures == 0 {
		near := func(at int) int64 { return on.inputBytes[partition{s.GetShuffle(), s.line[at].index}] }
		for at := best; at >= max(len(s.line)-placementWindow, 0); at-- {
			if s.line[at].queued && near(at) > near(best) {
				best = at
			}
		}
	}
	t := s.line[best]
	s.line = slices.Delete(s.line, best, best+1)
	return t
}

// review brings a task's standing up to date. Whatever it depends on calls this when it changes.
// A task that is queued again goes first, so that a job that cannot succeed fails soon.
func (m *Machine) review(t *task) {
	s := t.stage
	if done := t.skipped || t.winner != nil && (s.Samples() || !s.outdated(t.winner)); done != t.done {
		t.done, s.done, m.statusChanged = done, s.done+step(done), true
	}
	wanted := t.wanted()
	t.countBytes(wanted)
	for !wanted && len(t.live) > 0 {
		m.excuse(t.live[0])
	}
	if queued := wanted && len(t.live) == 0; queued != t.queued {
		if t.queued, s.queued = queued, s.queued+step(queued); queued {
			s.line = append(s.line, t)
		}
	}
}

// wanted reports whether the task has yet to be done, or has lost an output that a consumer needs.
func (t *task) wanted() bool {
	return !t.done || slices.ContainsFunc(t.stage.feeds, func(f feed) bool {
		return f.shuffle.needed && f.shuffle.outputs[f.GetFirstProducer()+t.index] == nil
	})
}

func (m *Machine) reviewAll(stages []*stage) {
	for _, s := range stages {
		for i := range slices.Backward(s.tasks) {
			m.review(&s.tasks[i])
		}
	}
}

func step(up bool) int {
	if up {
		return 1
	}
	return -1
}
