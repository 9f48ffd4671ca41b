package supervise_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"

	"github.com/troupe-mr/troupe/actors/supervise"
)

type receiver func(*supervise.Context)

func (r receiver) Receive(c *supervise.Context) { r(c) }

func onStart(start func(*supervise.Context)) receiver {
	return func(c *supervise.Context) {
		if _, ok := c.Message().(*actor.Started); ok {
			start(c)
		}
	}
}

func TestAParentHearsAChildsLastWordsAndThenWhyItFailed(t *testing.T) {
	system := supervise.NewSystem(zerolog.Nop())
	defer system.Close()
	var heard []int
	err := system.Start("parent", receiver(func(c *supervise.Context) {
		switch m := c.Message().(type) {
		case *actor.Started:
			c.Start("child", onStart(func(c *supervise.Context) {
				for i := range 1000 {
					c.Send(c.Parent(), i)
				}
				panic("on purpose")
			}))
		case int:
			heard = append(heard, m)
		case supervise.ChildStopped:
			c.Exit(fmt.Errorf("%s: %w", m.PID.GetId(), m.Err))
		}
	})).Wait()
	if len(heard) != 1000 || !slices.IsSorted(heard) || err == nil || err.Error() != "parent/child: panic: on purpose" {
		t.Errorf("heard %d messages, then %v", len(heard), err)
	}
}

func TestGoroutinesEndWithTheirActor(t *testing.T) {
	system := supervise.NewSystem(zerolog.Nop())
	var cancelled, calledBack bool
	err := system.Start("actor", onStart(func(c *supervise.Context) {
		c.Go(func(ctx context.Context) error {
			<-ctx.Done()
			cancelled = true
			return errors.New("late")
		}, func(error) { calledBack = true })
		c.Go(func(context.Context) error { panic("in a goroutine") }, c.Exit)
	})).Wait()
	if system.Close(); !cancelled || calledBack || !strings.Contains(err.Error(), "in a goroutine") {
		t.Errorf("cancelled %v, called back %v, error %v", cancelled, calledBack, err)
	}
}

// Otherwise a reply meant for an earlier process on the same address could reach a new actor.
func TestSystemsDoNotNameTheirActorsAlike(t *testing.T) {
	first, second := supervise.NewSystem(zerolog.Nop()), supervise.NewSystem(zerolog.Nop())
	if id := first.ProcessRegistry.NextId(); id == second.ProcessRegistry.NextId() {
		t.Error("both begin with ", id)
	}
}

func TestDeadLettersAreNotLogged(t *testing.T) {
	var log strings.Builder
	system := supervise.NewSystem(zerolog.New(&log))
	if system.Root.Send(system.NewLocalPID("nobody"), "a payload"); log.Len() > 0 {
		t.Error(log.String())
	}
}
