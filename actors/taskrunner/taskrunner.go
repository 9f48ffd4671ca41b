// Package taskrunner is the actor that owns one task process. The process runs attempts
// of one job, one at a time, until one of them goes wrong or it is told to end.
package taskrunner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/actors/link"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/messages"
)

// A Process is a task process, or something that stands in for one.
type Process struct {
	Stream io.ReadWriteCloser
	// Wait returns when nothing of the process is left, with the reason why it ended.
	Wait func() error
	// Begin, if set, is told of each attempt that follows the first.
	Begin func(*messages.AttemptID)
}

// A Launcher starts a task process for a job, and may add to its first order what the process
// needs to know of the node. The process is killed when ctx ends.
type Launcher func(ctx context.Context, order *messages.RunAttempt) (*Process, error)

// ErrKilled says that a process was ended from outside, not by what it ran.
var ErrKilled = errors.New("the task process was killed")

type taskRunner struct {
	launch Launcher
	kill   context.CancelFunc // nil before the first attempt
	link   *actor.PID         // nil until the process has started
	early  []supervise.Message
	begin  func(*messages.AttemptID)

	attempt *messages.AttemptID     // nil while idle
	verdict *messages.AttemptStatus // of an attempt that went wrong, held until its process is gone
	excused bool                    // Troupe itself has killed the process
}

// New returns a TaskRunner. It reports each AttemptStatus to its parent, and stops when its process has ended.
func New(launch Launcher) supervise.Actor { return &taskRunner{launch: launch} }

func (*taskRunner) Kind() supervise.Kind { return supervise.TaskRunner }

// Restarts is zero, as a slot's next process does not take the place of a certain one.
func (*taskRunner) Restarts() int { return 0 }

func (r *taskRunner) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *messages.RunAttempt:
		r.passHold(c)
		if r.attempt = m.GetLaunch().GetAttempt(); r.kill == nil {
			r.start(c, m)
		} else {
			if r.begin != nil {
				r.begin(r.attempt)
			}
			r.forward(c, m)
		}
	case *messages.MapOutputs, *messages.CommitGranted:
		r.forward(c, m)
	case *messages.AttemptStatus:
		r.reported(c, m)
	case *messages.Survey:
		r.survey(c, m)
	case *messages.ActorList:
		r.surveyed(c, m)
	case *messages.KillAttempt:
		r.excuse()
	case supervise.ChildStopped:
		r.kill()
	}
}

func (r *taskRunner) excuse() {
	r.excused = true
	r.kill()
}

func (r *taskRunner) forward(c *supervise.Context, m supervise.Message) {
	if r.link == nil {
		r.early = append(r.early, m)
	} else {
		c.Send(r.link, m)
	}
}

func (r *taskRunner) start(c *supervise.Context, order *messages.RunAttempt) {
	var life context.Context
	life, r.kill = context.WithCancel(c.Life())
	order = proto.CloneOf(order)
	r.early = append(r.early, order)
	started := make(chan *Process, 1)
	// One goroutine sees the process out, even if this actor stops while it is starting.
	c.Go(func(context.Context) error {
		defer close(started)
		if err := makeScratch(order.GetLocalDir()); err != nil {
			return err
		}
		process, err := r.launch(life, order)
		if life.Err() != nil && err != nil {
			return ErrKilled
		} else if err != nil {
			return err
		}
		defer process.Stream.Close()
		started <- process
		return process.Wait()
	}, func(err error) { r.exited(c, err) })
	supervise.Call(c, func(context.Context) (*Process, error) { return <-started, nil }, func(process *Process, _ error) {
		if process != nil {
			r.link, r.begin = c.Start("link", link.New(process.Stream)), process.Begin
			for _, m := range r.early {
				c.Send(r.link, m)
			}
			r.early = nil
		}
	})
}

func makeScratch(dir string) error {
	err := os.MkdirAll(filepath.Dir(dir), 0o777)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return failure.Permanent(fmt.Errorf("make a scratch directory: %w; name a directory that can be written with --dir", err))
	}
	return nil
}

func (r *taskRunner) reported(c *supervise.Context, status *messages.AttemptStatus) {
	switch {
	case r.attempt == nil || r.verdict != nil || status.GetAttempt().Key() != r.attempt.Key():
	case status.GetState() == messages.AttemptStatus_STATE_SUCCEEDED:
		r.attempt = nil
		c.Request(c.Parent(), status)
	case status.Ended():
		// The user's code may have been left in any state, so the next attempt gets a new process.
		r.verdict = status
		r.kill()
	default:
		c.Request(c.Parent(), status)
	}
}

func (r *taskRunner) exited(c *supervise.Context, err error) {
	if r.attempt != nil && r.verdict == nil {
		r.verdict = &messages.AttemptStatus{Attempt: r.attempt, State: messages.AttemptStatus_STATE_FAILED, Failure: failure.Describe(err)}
		if r.excused {
			r.verdict.State = messages.AttemptStatus_STATE_EXCUSED
		} else if errors.Is(err, ErrKilled) {
			r.verdict.State = messages.AttemptStatus_STATE_KILLED
		}
	}
	if r.verdict != nil {
		c.Request(c.Parent(), r.verdict)
	}
	c.Exit(nil)
}
