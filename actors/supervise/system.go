// Package supervise is Troupe's way of running Proto.Actor actors.
//
// An actor that fails is stopped, never restarted in place: its parent is told
// why, and starts a fresh one if that is right. So no timer, goroutine or queued
// result of one incarnation can reach the next.
package supervise

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"
)

// A System is an actor system, with the goroutines that its actors own.
type System struct {
	*actor.ActorSystem
	log  zerolog.Logger
	work sync.WaitGroup
	directory
}

// NewSystem starts an actor system that listens on nothing.
func NewSystem(log zerolog.Logger) *System {
	library := slog.New(quietHandler{zerolog.NewSlogHandler(log)})
	system := actor.NewActorSystem(
		actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return library }),
		// A dead letter starts a goroutine that lives this long, even past Close.
		actor.WithDeadLetterThrottleInterval(time.Millisecond),
	)
	// From zero, a reply meant for an earlier process on this address could reach a new actor.
	system.ProcessRegistry.SequenceID = rand.Uint64() >> 16
	return &System{ActorSystem: system, log: log, directory: directory{living: map[*shell]Info{}, failures: map[Kind]int{}}}
}

// quietHandler drops what the library logs below a warning, which includes whole dead letters.
type quietHandler struct{ slog.Handler }

func (h quietHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

// Props lets any actor system run an actor. Its goroutines count among this system's.
func (s *System) Props(produce func() Actor) *actor.Props {
	return actor.PropsFromProducer(func() actor.Actor { return newShell(produce(), s, &s.work) }, actor.WithSupervisor(stopOnFailure))
}

// A Root is an actor without a parent.
type Root struct {
	PID    *actor.PID
	system *System
	shell  *shell
}

// Start starts an actor without a parent. The name must be free.
func (s *System) Start(name string, a Actor) *Root {
	sh := newShell(a, s, &s.work)
	pid, err := s.Root.SpawnNamed(sh.props().Configure(actor.WithGuardian(stopOnFailure)), name)
	if err != nil {
		panic(err)
	}
	return &Root{pid, s, sh}
}

// Send sends the actor a message.
func (r *Root) Send(message Message) { r.system.Root.Send(r.PID, message) }

// Done is closed when the actor and all below it have stopped.
func (r *Root) Done() <-chan struct{} { return r.shell.stopped }

// Wait waits for Done, and returns why the actor failed, if it did.
func (r *Root) Wait() error {
	<-r.Done()
	return r.shell.err
}

// Stop stops the actor and all below it, and waits for that.
func (r *Root) Stop() error {
	r.system.Root.Stop(r.PID)
	return r.Wait()
}

// Close waits for the goroutines of the actors, which must all have stopped.
func (s *System) Close() {
	s.work.Wait()
	if !s.IsStopped() {
		s.Shutdown()
	}
}
