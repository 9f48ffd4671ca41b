package tasktracker

import (
	"context"
	"os"
	"slices"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/shuffle"
	"github.com/troupe-mr/troupe/messages"
)

// A job is what a node has of one run of a job.
type job struct {
	run, localDir string
	attempts      []*attempt // until acknowledged
	// launched keeps a repeated order from running an attempt twice.
	launched   map[messages.AttemptKey]bool
	mapOutputs []*messages.MapOutput
	released   []int32
	purge      purgeStep
	forget     bool
}

type purgeStep int

const (
	inUse purgeStep = iota
	endingProcesses
	removingFiles
	purged
)

type attempt struct {
	job    *job
	order  *messages.RunAttempt
	status *messages.AttemptStatus
	// forwarded counts the job's map outputs that its process has been sent.
	forwarded int
}

func (j *job) report(tracker, address string) *messages.JobReport {
	report := &messages.JobReport{
		Run: j.run, Tracker: tracker, Address: address, MapOutputs: int32(len(j.mapOutputs)), ReleasedShuffles: slices.Clone(j.released), Purged: j.purge == purged,
	}
	for _, a := range j.attempts {
		report.Attempts = append(report.Attempts, a.status)
	}
	return report
}

func (a *attempt) among(ids []*messages.AttemptID) bool {
	return slices.ContainsFunc(ids, func(id *messages.AttemptID) bool { return id.Key() == a.status.GetAttempt().Key() })
}

func (t *taskTracker) follow(c *supervise.Context, orders *messages.Orders) {
	j := t.jobs[orders.GetRun()]
	if j == nil {
		localDir, ok := jobdir.Scratch(t.LocalDir, orders.GetRun())
		if !ok {
			return
		}
		j = &job{run: orders.GetRun(), localDir: localDir, launched: map[messages.AttemptKey]bool{}}
		t.jobs[j.run] = j
	}
	if j.forget = j.forget || orders.GetForget(); j.forget || orders.GetPurge() || j.purge != inUse {
		t.purge(c, j)
		return
	}
	j.attempts = slices.DeleteFunc(j.attempts, func(a *attempt) bool { return a.status.Ended() && a.among(orders.GetAcknowledge()) })
	if known := len(j.mapOutputs) - int(orders.GetFirstMapOutput()); known >= 0 && known < len(orders.GetMapOutputs()) {
		j.mapOutputs = append(j.mapOutputs, orders.GetMapOutputs()[known:]...)
	}
	for _, released := range orders.GetReleaseShuffles() {
		if !slices.Contains(j.released, released) {
			j.released = append(j.released, released)
			remove(c, shuffle.Dir(j.localDir, released), func() {})
		}
	}
	for _, launch := range orders.GetLaunch() {
		t.queue(j, orders, launch)
	}
	t.dispatch(c)
	for _, r := range t.runners {
		if r.job == j && r.attempt != nil {
			r.forwardMapOutputs(c)
			if r.attempt.among(orders.GetKill()) {
				r.end(c)
			} else if r.attempt.among(orders.GetCommit()) {
				c.Send(r.pid, &messages.CommitGranted{Attempt: r.attempt.status.GetAttempt()})
			}
		}
	}
}

func (t *taskTracker) queue(j *job, orders *messages.Orders, launch *messages.Launch) {
	if j.launched[launch.GetAttempt().Key()] {
		return
	}
	j.launched[launch.GetAttempt().Key()] = true
	a := &attempt{
		job:    j,
		status: &messages.AttemptStatus{Attempt: launch.GetAttempt(), State: messages.AttemptStatus_STATE_RUNNING},
		order: &messages.RunAttempt{
			Run: j.run, Tracker: t.Name, JobDir: orders.GetJobDir(), Executable: orders.GetExecutable(), LocalDir: j.localDir, MemoryBytes: t.SlotMemoryBytes, Launch: launch,
		},
	}
	j.attempts, t.waiting = append(j.attempts, a), append(t.waiting, a)
}

// purge takes the next step in clearing a job away. Files go only when no process can write more.
func (t *taskTracker) purge(c *supervise.Context, j *job) {
	switch j.purge {
	case inUse, endingProcesses:
		j.purge, j.attempts = removingFiles, nil
		t.waiting = slices.DeleteFunc(t.waiting, func(a *attempt) bool { return a.job == j })
		for _, r := range t.runners {
			if r.job == j {
				j.purge = endingProcesses
				r.end(c)
			}
		}
		if j.purge == removingFiles {
			remove(c, j.localDir, func() {
				j.purge = purged
				t.heartbeat(c)
			})
		}
	case purged:
		if j.forget {
			delete(t.jobs, j.run)
		}
	}
}

func remove(c *supervise.Context, dir string, then func()) {
	c.Go(func(context.Context) error { return os.RemoveAll(dir) }, func(err error) {
		if err != nil {
			c.Log.Warn().Err(err).Msg("scratch files are left")
		}
		then()
	})
}
