package supervise

import (
	"context"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-mr/troupe/internal/failure"
)

// A Message is whatever an actor is sent. Between actors it is a protobuf message.
type Message = any

// An Actor gets *actor.Started first, then its messages and ChildStopped, and never blocks.
type Actor interface{ Receive(c *Context) }

// ChildStopped comes after all that the child has sent, and after the goroutines of the child and
// its descendants have ended, or have had settleTimeout to do so. Err is nil unless it failed.
type ChildStopped struct {
	PID *actor.PID
	Err error
}

const settleTimeout = 3 * time.Second

// The shell catches an actor's panics, to keep their stacks; this is for any that it cannot.
var stopOnFailure = actor.NewOneForOneStrategy(0, 0, func(Message) actor.Directive { return actor.StopDirective })

// A shell stands between Proto.Actor and an Actor.
type shell struct {
	actor    Actor
	context  Context
	children map[string]*shell
	cancel   context.CancelFunc
	stopping bool
	err      error
	stopped  chan struct{}

	system *System
	// work counts its goroutines and its unsettled children. It counts in its owner's until settled is closed.
	work    sync.WaitGroup
	owner   *sync.WaitGroup
	settled chan struct{}
	doomed  atomic.Bool

	restarts int
	// failed holds, for the name of each child that has failed, the restarts that its replacement will have.
	failed map[string]int
}

func newShell(a Actor, system *System, owner *sync.WaitGroup) *shell {
	owner.Add(1)
	s := &shell{actor: a, children: map[string]*shell{}, failed: map[string]int{}, stopped: make(chan struct{}), system: system, owner: owner, settled: make(chan struct{})}
	life, cancel := context.WithCancel(context.Background())
	s.context, s.cancel = Context{Log: system.log, shell: s, life: life}, cancel
	return s
}

func (s *shell) props() *actor.Props {
	return actor.PropsFromProducer(func() actor.Actor { return s }, actor.WithSupervisor(stopOnFailure))
}

// A continuation is the result of a goroutine or a timer, to be run as a message is.
type continuation struct {
	of  *shell
	run func()
}

func (s *shell) Receive(ctx actor.Context) {
	c := &s.context
	c.Context = ctx
	switch m := ctx.Message().(type) {
	case *actor.Started:
		s.system.enter(s)
		s.guard(func() { s.deliver(m) })
		s.system.linger(s)
	case *actor.Stopping:
		s.stopping = true
		s.cancel()
	case *actor.Stopped:
		s.system.leave(s)
		close(s.stopped)
		go func() {
			s.work.Wait()
			close(s.settled)
			s.owner.Done()
		}()
	case *actor.Terminated:
		if child := s.children[m.GetWho().GetId()]; child != nil {
			delete(s.children, m.GetWho().GetId())
			if _, successor := child.actor.(Successor); child.err != nil && !successor && child.mortal() {
				s.failed[path.Base(m.GetWho().GetId())] = child.restarts + 1
			}
			c.Go(child.settle, func(error) { s.deliver(ChildStopped{m.GetWho(), child.err}) })
		}
	case continuation:
		if m.of == s {
			s.guard(m.run)
		}
	default:
		s.guard(func() { s.deliver(m) })
	}
}

func (s *shell) mortal() bool {
	_, mortal := s.actor.(Mortal)
	return mortal
}

func (s *shell) settle(ctx context.Context) error {
	select {
	case <-s.settled:
	case <-ctx.Done():
	case <-time.After(settleTimeout):
	}
	return nil
}

func (s *shell) deliver(message Message) {
	s.context.message = message
	s.actor.Receive(&s.context)
	s.context.message = nil
}

func (s *shell) guard(run func()) {
	if s.doomed.Load() {
		s.context.Exit(ErrInjected)
	}
	if s.stopping {
		return
	}
	if err := failure.Catch(func() error { run(); return nil }); err != nil {
		s.context.Log.Error().Err(err).Str("actor", s.context.Self().GetId()).Str("stack", failure.Describe(err).GetStack()).Msg("actor failed")
		s.context.Exit(err)
	}
}
