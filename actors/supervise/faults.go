package supervise

import (
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"
)

// holdTime bounds a hold, so that one whose author has gone does no harm.
const holdTime = 500 * time.Millisecond

// ErrInjected is the end of an actor that System.Kill has killed.
var ErrInjected = errors.New("killed by fault injection")

// Gravity returns the level at which to log an actor's end: one that was asked for is no warning.
func Gravity(err error) zerolog.Level {
	if err == nil || errors.Is(err, ErrInjected) {
		return zerolog.InfoLevel
	}
	return zerolog.WarnLevel
}

// A Kind is a sort of actor, by the name that users know.
type Kind string

// The kinds.
const (
	JobClient     Kind = "JobClient"
	JobTracker    Kind = "JobTracker"
	Scheduler     Kind = "Scheduler"
	Job           Kind = "Job"
	TaskTracker   Kind = "TaskTracker"
	TaskRunner    Kind = "TaskRunner"
	TaskProcess   Kind = "TaskProcess"
	MapTask       Kind = "MapTask"
	ReduceTask    Kind = "ReduceTask"
	CopierFetcher Kind = "CopierFetcher"
	Merger        Kind = "Merger"
)

// Kinds lists them all.
var Kinds = []Kind{JobClient, JobTracker, Scheduler, Job, TaskTracker, TaskRunner, TaskProcess, MapTask, ReduceTask, CopierFetcher, Merger}

// A Mortal is an actor that can be listed and killed.
type Mortal interface {
	Actor
	Kind() Kind
}

// A Successor is a Mortal that has another name than the one it replaces, and so counts its restarts itself.
type Successor interface{ Restarts() int }

// Info describes a living Mortal.
type Info struct {
	PID  *actor.PID
	Kind Kind
	// Restarts counts those before it that have failed.
	Restarts int
}

// A directory knows a system's living Mortals.
type directory struct {
	mu       sync.Mutex
	living   map[*shell]Info
	failures map[Kind]int
	hold     *hold
}

type hold struct {
	kind     Kind
	within   string
	until    time.Time
	released chan struct{}
}

// System returns the actor's system.
func (c *Context) System() *System { return c.shell.system }

func (d *directory) enter(s *shell) {
	if mortal, ok := s.actor.(Mortal); ok {
		d.mu.Lock()
		defer d.mu.Unlock()
		if successor, ok := mortal.(Successor); ok {
			s.restarts = successor.Restarts()
		}
		d.living[s] = Info{s.context.Self(), mortal.Kind(), s.restarts}
	}
}

func (d *directory) leave(s *shell) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if info, mortal := d.living[s]; mortal && s.err != nil {
		d.failures[info.Kind]++
	}
	delete(d.living, s)
}

// Failures counts the Mortals that have failed or been killed, by kind.
func (d *directory) Failures() map[Kind]int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.failures)
}

// Mortals lists the living ones.
func (d *directory) Mortals() (mortals []Info) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for s, info := range d.living {
		if !s.doomed.Load() {
			mortals = append(mortals, info)
		}
	}
	return mortals
}

// Kill has a Mortal fail before its next message, and reports whether it found one.
func (s *System) Kill(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for victim, info := range s.living {
		if info.PID.GetId() == id && !victim.doomed.Swap(true) {
			s.Root.Send(info.PID, continuation{victim, func() {}})
			return true
		}
	}
	return false
}

// Hold has the actors of a kind whose ids contain within wait for a moment after their start, until Release.
func (d *directory) Hold(kind Kind, within string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	next := &hold{kind, within, time.Now().Add(holdTime), make(chan struct{})}
	if d.hold != nil {
		next.released = d.hold.released
	}
	d.hold = next
}

// Release ends a hold.
func (d *directory) Release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.hold != nil {
		close(d.hold.released)
		d.hold = nil
	}
}

// Held returns the kind that is being held at and below an actor, if any.
func (d *directory) Held(id string) (kind Kind, released <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if h := d.hold; h != nil && strings.Contains(id, h.within) && time.Now().Before(h.until) {
		return h.kind, h.released
	}
	return "", nil
}

// linger blocks the actor, which only a fault may do.
func (d *directory) linger(s *shell) {
	kind, released := d.Held(s.context.Self().GetId())
	if mortal, ok := s.actor.(Mortal); ok && mortal.Kind() == kind {
		select {
		case <-released:
		case <-time.After(holdTime):
		}
	}
}
