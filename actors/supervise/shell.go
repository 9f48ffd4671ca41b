package supervise

import (
	"context"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"

	"github.com/troupe-mr/troupe/internal/failure"
)

// A Message is whatever an actor is sent. Between actors it is a protobuf message.
type Message = any

// An Actor gets *actor.Started first, then its messages and ChildStopped, and never blocks.
type Actor interface{ Receive(c *Context) }

// ChildStopped comes after all that the child has sent. Err is nil unless it failed.
type ChildStopped struct {
	PID *actor.PID
	Err error
}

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
}

func newShell(a Actor, log zerolog.Logger, work *sync.WaitGroup) *shell {
	s := &shell{actor: a, children: map[string]*shell{}, stopped: make(chan struct{})}
	life, cancel := context.WithCancel(context.Background())
	s.context, s.cancel = Context{Log: log, shell: s, life: life, work: work}, cancel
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
	case *actor.Stopping:
		s.stopping = true
		s.cancel()
	case *actor.Stopped:
		close(s.stopped)
	case *actor.Terminated:
		// As a system message it has overtaken the child's last words; queue it behind them.
		if child := s.children[m.GetWho().GetId()]; child != nil {
			delete(s.children, m.GetWho().GetId())
			c.After(0, func() { s.deliver(ChildStopped{m.GetWho(), child.err}) })
		}
	case continuation:
		if m.of == s {
			s.guard(m.run)
		}
	default:
		s.guard(func() { s.deliver(m) })
	}
}

func (s *shell) deliver(message Message) {
	s.context.message = message
	s.actor.Receive(&s.context)
	s.context.message = nil
}

func (s *shell) guard(run func()) {
	if s.stopping {
		return
	}
	if err := failure.Catch(func() error { run(); return nil }); err != nil {
		s.context.Log.Error().Err(err).Str("actor", s.context.Self().GetId()).Str("stack", failure.Describe(err).GetStack()).Msg("actor failed")
		s.context.Exit(err)
	}
}
