package client

import (
	"time"

	"github.com/troupe-mr/troupe/messages"
)

// A State is "running", "succeeded", "failed" or "killed".
type State string

// The states of a job. A running job may be waiting for a slot.
const (
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Killed    State = "killed"
)

// Counters holds totals by group, then name, of the attempts that won.
type Counters map[string]map[string]int64

// A Status describes a job.
type Status struct {
	ID        string        `json:"id"`
	Name      string        `json:"name"`
	User      string        `json:"user"`
	State     State         `json:"state"`
	Submitted time.Time     `json:"submitted"`
	Stages    []StageStatus `json:"stages"`
	// Benched holds the nodes on which its tasks have kept failing, and which it no longer uses.
	Benched []string `json:"benched,omitempty"`
	// FailedAttempt names the latest attempt to have failed, as --replay takes it.
	FailedAttempt string `json:"failed_attempt,omitempty"`
	// The rest are set once it has ended.
	Ended    time.Time `json:"ended,omitzero"`
	Counters Counters  `json:"counters,omitempty"`
	Error    *JobError `json:"error,omitempty"`
	Advice   []Advice  `json:"advice,omitempty"`
	// Outputs holds the directories that it has published. That of any rejected records is last.
	Outputs []string `json:"outputs,omitempty"`
}

// ShortID returns the end of the job's id, which stands for all of it wherever one is asked for.
func (s Status) ShortID() string { return messages.ShortID(s.ID) }

// Advice names something that holds a job back, and the remedy.
type Advice struct {
	// Kind is "hot key", "skewed partition", "huge file", "slow node" or "spills".
	Kind string `json:"kind"`
	Text string `json:"text"`
}

func adviceOf(list []*messages.Advice) (advice []Advice) {
	for _, a := range list {
		advice = append(advice, Advice{a.GetKind(), a.GetText()})
	}
	return advice
}

// A StageStatus counts the tasks of one stage.
type StageStatus struct {
	Name           string `json:"name"`
	Tasks          int    `json:"tasks"`
	Running        int    `json:"running"`
	Done           int    `json:"done"`
	FailedAttempts int    `json:"failed_attempts"`
	// Bytes is the size of its input: for a stage that reduces, an estimate until its producers have finished.
	Bytes     int64 `json:"bytes"`
	DoneBytes int64 `json:"done_bytes"`
	// Samples says that it only samples keys, for another stage.
	Samples bool `json:"samples,omitempty"`
	// Note is the latest status that one of its scripts has reported.
	Note string `json:"note,omitempty"`
}

func statusOf(m *messages.JobStatus) Status {
	s := Status{
		ID: m.GetJob(), Name: m.GetName(), User: m.GetUser(), Submitted: time.UnixMilli(m.GetSubmittedUnixMs()), Counters: Counters{},
		State: State(messages.Word(m.GetState())),
	}
	for _, stage := range m.GetStages() {
		s.Stages = append(s.Stages, StageStatus{
			stage.GetName(), int(stage.GetTasks()), int(stage.GetRunning()), int(stage.GetDone()), int(stage.GetFailedAttempts()), stage.GetBytes(), stage.GetDoneBytes(), stage.GetSamples(), stage.GetNote(),
		})
	}
	if id := m.GetFailedAttempt(); id != nil {
		s.FailedAttempt = id.Label(s.ID)
	}
	if s.Advice = adviceOf(m.GetAdvice()); s.State == Succeeded {
		s.Outputs = m.GetOutputs()
	}
	for _, tracker := range m.GetBenched() {
		s.Benched = append(s.Benched, messages.NodeOf(tracker))
	}
	if m.Ended() {
		s.Ended = time.UnixMilli(m.GetEndedUnixMs())
	}
	for _, c := range m.GetCounters() {
		if s.Counters[c.GetGroup()] == nil {
			s.Counters[c.GetGroup()] = map[string]int64{}
		}
		s.Counters[c.GetGroup()][c.GetName()] = c.GetValue()
	}
	if f := m.GetFailure(); f != nil {
		s.Error = &JobError{Message: f.GetMessage(), Task: f.GetTask(), Attempts: int(f.GetAttempts()), Place: f.GetPlace(), Stack: f.GetStack()}
		if id := f.GetAttempt(); id != nil {
			s.Error.Attempt = id.Label(s.ID)
		}
	}
	return s
}

// A Result describes a job that has succeeded.
type Result struct {
	Status
	Elapsed time.Duration `json:"elapsed_ns"`
}

// Counter returns one total, or zero.
func (r *Result) Counter(group, name string) int64 { return r.Counters[group][name] }

func resultOf(m *messages.JobStatus) *Result {
	if s := statusOf(m); s.State == Succeeded {
		return &Result{s, max(s.Ended.Sub(s.Submitted), 0)}
	}
	return nil
}

func errorOf(m *messages.JobStatus) error {
	switch s := statusOf(m); {
	case s.State == Succeeded:
		return nil
	case s.Error != nil:
		return s.Error
	default:
		return ErrKilled
	}
}
