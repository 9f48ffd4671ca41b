package tasktracker

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/actors/taskrunner"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/messages"
)

// A runner is a TaskRunner and its process. There are never more than slots, which keeps the memory budget.
type runner struct {
	pid     *actor.PID
	job     *job
	attempt *attempt // nil while idle
	ending  bool
}

func (t *taskTracker) runner(pid *actor.PID) *runner {
	return t.runners[slices.IndexFunc(t.runners, func(r *runner) bool { return r.pid.Equal(pid) })]
}

func (r *runner) idle() bool { return r.attempt == nil && !r.ending }

func (r *runner) end(c *supervise.Context) {
	if !r.ending {
		r.ending = true
		c.Send(r.pid, &messages.KillAttempt{})
	}
}

func (r *runner) forwardMapOutputs(c *supervise.Context) {
	a, known := r.attempt, len(r.job.mapOutputs)
	if a.order.GetLaunch().GetSplit() == nil && a.forwarded < known {
		c.Send(r.pid, &messages.MapOutputs{Outputs: r.job.mapOutputs[a.forwarded:known:known]})
		a.forwarded = known
	}
}

// dispatch starts waiting attempts, in a process of their job if one is idle.
func (t *taskTracker) dispatch(c *supervise.Context) {
	t.waiting = slices.DeleteFunc(t.waiting, func(a *attempt) bool {
		at := slices.IndexFunc(t.runners, func(r *runner) bool { return r.idle() && r.job == a.job })
		if at < 0 {
			if at = len(t.runners); at == t.Slots {
				return false
			}
			t.started++
			t.runners = append(t.runners, &runner{pid: c.Start(fmt.Sprint("runner-", t.started), taskrunner.New(t.Launch)), job: a.job})
		}
		r := t.runners[at]
		r.attempt = a
		c.Send(r.pid, a.order)
		r.forwardMapOutputs(c)
		return true
	})
	needed := len(t.waiting)
	for _, r := range t.runners {
		if r.ending {
			needed--
		}
	}
	for _, r := range t.runners {
		if needed > 0 && r.idle() {
			r.end(c)
			needed--
		}
	}
}

func (t *taskTracker) attemptReported(c *supervise.Context, r *runner, status *messages.AttemptStatus) {
	if r.attempt == nil {
		return
	}
	r.attempt.status = status
	if status.Ended() {
		r.attempt = nil
		if status.GetState() != messages.AttemptStatus_STATE_SUCCEEDED {
			r.ending = true // its process is gone
			remove(c, filepath.Join(r.job.localDir, status.GetAttempt().Name()), func() {})
		}
	}
	t.heartbeat(c)
}

func (t *taskTracker) runnerStopped(c *supervise.Context, r *runner, err error) {
	t.attemptReported(c, r, &messages.AttemptStatus{
		Attempt: r.attemptID(), State: messages.AttemptStatus_STATE_KILLED,
		Failure: failure.Describe(errors.Join(errors.New("the TaskRunner stopped"), err)),
	})
	t.runners = slices.DeleteFunc(t.runners, func(other *runner) bool { return other == r })
	if r.job.purge != inUse {
		t.purge(c, r.job)
	}
	t.dispatch(c)
}

func (r *runner) attemptID() *messages.AttemptID {
	if r.attempt == nil {
		return nil
	}
	return r.attempt.status.GetAttempt()
}
