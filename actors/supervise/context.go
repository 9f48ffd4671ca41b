package supervise

import (
	"context"
	"errors"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"

	"github.com/troupe-mr/troupe/internal/failure"
)

// A Context is an actor's own for life, and may be used only while the actor is running.
type Context struct {
	actor.Context
	Log zerolog.Logger

	shell   *shell
	message Message
	life    context.Context //nolint:containedctx // Ends with the actor.
}

// Message returns the message being received.
func (c *Context) Message() Message { return c.message }

// Life ends when the actor stops.
func (c *Context) Life() context.Context { return c.life }

// Start starts a child. No living child may have the name.
func (c *Context) Start(name string, a Actor) *actor.PID {
	child := newShell(a, c.shell.system, &c.shell.work)
	child.restarts = c.shell.failed[name]
	delete(c.shell.failed, name)
	pid, err := c.SpawnNamed(child.props(), name)
	if err != nil {
		child.owner.Done()
		panic(err)
	}
	c.shell.children[pid.GetId()] = child
	return pid
}

// Exit stops the actor. It gets no more messages, and its parent is told err.
func (c *Context) Exit(err error) {
	if !c.shell.stopping {
		c.shell.stopping, c.shell.err = true, err
		c.Stop(c.Self())
	}
}

// poster returns a function with which any goroutine can have the actor run something.
func (c *Context) poster() func(run func()) {
	root, self, shell := c.ActorSystem().Root, c.Self(), c.shell
	return func(run func()) { root.Send(self, continuation{shell, run}) }
}

// After has the actor run f after a delay, if it still lives. With none, f follows the queued messages.
func (c *Context) After(delay time.Duration, f func()) {
	post := c.poster()
	if delay == 0 {
		post(f)
		return
	}
	time.AfterFunc(delay, func() { post(f) })
}

// Every has the actor run f at intervals for as long as it lives.
func (c *Context) Every(interval time.Duration, f func()) {
	c.After(interval, func() {
		f()
		c.Every(interval, f)
	})
}

// Repeat runs work as Go does, each time an interval after the last has ended, and has the actor run done each time.
func (c *Context) Repeat(interval time.Duration, work func(context.Context) error, done func(error)) {
	c.After(interval, func() {
		c.Go(work, func(err error) {
			done(err)
			c.Repeat(interval, work, done)
		})
	})
}

// Go runs work in a goroutine, which is cancelled when the actor stops, and then has the actor run done.
func (c *Context) Go(work func(context.Context) error, done func(error)) {
	Call(c, func(ctx context.Context) (struct{}, error) { return struct{}{}, work(ctx) }, func(_ struct{}, err error) { done(err) })
}

// Call is Go for work that has a result.
func Call[T any](c *Context, work func(context.Context) (T, error), done func(T, error)) {
	post, life := c.poster(), c.life
	c.shell.work.Go(func() {
		var result T
		err := errExited // stands if work calls runtime.Goexit, as a failed test does
		defer func() { post(func() { done(result, err) }) }()
		err = failure.Catch(func() (err error) {
			result, err = work(life)
			return err
		})
	})
}

var errExited = failure.Permanent(errors.New("the goroutine was ended by runtime.Goexit; return an error instead"))
