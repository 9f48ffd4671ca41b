package jobstate

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/messages"
)

// listBytes keeps an AttemptList small, however many attempts there are.
const listBytes = 1 << 20

// A sighting is what is shown of a live attempt.
type sighting struct {
	span     *messages.Span // replaced, never changed
	activity *messages.Activity
}

// sight notes an attempt's activity. The quickest report tells best when the attempt began.
func (m *Machine) sight(a *attempt, activity *messages.Activity) {
	if activity == nil {
		return
	}
	if begun := m.NowUnixMs - activity.GetAgeMs(); a.activity == nil || begun < a.span.GetBegunUnixMs() {
		a.span = &messages.Span{LaunchedUnixMs: min(a.span.GetLaunchedUnixMs(), begun), BegunUnixMs: begun, Speculative: a.span.GetSpeculative()}
	}
	m.progressed = m.progressed || activity.GetDoneBytes() != a.activity.GetDoneBytes()
	a.task.stage.liveBytes += activity.GetDoneBytes() - a.activity.GetDoneBytes()
	a.activity = activity
}

// lastSighting returns the end of an attempt, with the latest of its activity if its status has none.
func (m *Machine) lastSighting(a *attempt, status *messages.AttemptStatus) *messages.EndedAttempt {
	if m.sight(a, status.GetActivity()); status.GetActivity() == nil && a.activity != nil {
		status = proto.CloneOf(status)
		status.Activity = a.activity
	}
	a.task.stage.liveBytes -= a.activity.GetDoneBytes()
	span := proto.CloneOf(a.span)
	span.EndedUnixMs = m.NowUnixMs
	return &messages.EndedAttempt{Status: status, Tracker: a.on.name, Address: a.on.address, Span: span}
}

func (m *Machine) remember(ended *messages.EndedAttempt) {
	status := ended.GetStatus()
	m.records = append(m.records, &messages.AttemptRecord{
		Attempt: status.GetAttempt(), State: status.GetState(), Node: messages.NodeOf(ended.GetTracker()),
		Span: ended.GetSpan(), Activity: status.GetActivity(), Failure: status.GetFailure(),
	})
	if status.GetState() == messages.AttemptStatus_STATE_FAILED {
		m.failedAttempt = status.GetAttempt()
	}
}

// Attempts answers a client.
func (m *Machine) Attempts(request *messages.ListAttempts) *messages.AttemptList {
	first := 0
	if request.GetTerm() == m.term {
		first = min(max(int(request.GetKnown()), 0), len(m.records))
	}
	end := first
	for sizeBytes := 0; end < len(m.records) && sizeBytes < listBytes; end++ {
		sizeBytes += proto.Size(m.records[end])
	}
	list := &messages.AttemptList{Term: m.term, First: int32(first), Ended: m.records[first:end:end], More: end < len(m.records)}
	if !list.GetMore() {
		list.Live = m.liveRecords()
	}
	return list
}

// Records returns all attempts: those that have ended, and then the live ones.
func (m *Machine) Records() []*messages.AttemptRecord {
	return slices.Concat(m.records, m.liveRecords())
}

func (m *Machine) liveRecords() (records []*messages.AttemptRecord) {
	for _, a := range m.liveAttempts() {
		records = append(records, &messages.AttemptRecord{
			Attempt: a.id(), State: messages.AttemptStatus_STATE_RUNNING, Node: messages.NodeOf(a.on.name), Span: a.span, Activity: a.activity,
		})
	}
	return records
}

// measure returns the size of a stage's input, and how much of it is done.
func (s *stage) measure() (bytes, doneBytes int64) {
	bytes = s.splitBytes
	if in := s.input; in != nil && in.unwon < len(in.outputs) {
		bytes = int64(float64(in.wonBytes) * float64(len(in.outputs)) / float64(len(in.outputs)-in.unwon))
	}
	if !s.unfinished() && s.queued+s.running == 0 {
		return bytes, bytes
	}
	return bytes, min(s.wonBytes+s.liveBytes, bytes)
}

// countBytes keeps a task's input among its stage's done bytes for as long as it need not run again.
func (t *task) countBytes(wanted bool) {
	doneBytes := t.winner.GetActivity().GetInputBytes()
	if wanted {
		doneBytes = 0
	}
	t.stage.wonBytes, t.doneBytes = t.stage.wonBytes+doneBytes-t.doneBytes, doneBytes
}

// weigh counts what a new winner has written to shuffles, in place of the former's.
func (m *Machine) weigh(winner, former *messages.Activity) {
	for i, sh := range m.shuffles {
		sh.wonBytes += winner.GetShuffledBytes()[int32(i)] - former.GetShuffledBytes()[int32(i)]
	}
}
