package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/actors/link"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/cluster/gate"
)

// A caller's patience, in seconds of silence.
const (
	redialTicks      = 5
	firstAnswerTicks = 15
	// Long enough for a cluster to be restarted.
	outageTicks = 300
)

// A caller keeps its parent in touch with the JobTracker. It repeats the parent's latest
// request every second, through whichever node answers, and passes on the replies.
type caller struct {
	dial func(context.Context) (io.ReadWriteCloser, error)
	// embedded says that there is no other node, and that silence means no harm.
	embedded bool

	request     proto.Message // nil while the parent wants nothing
	link        *actor.PID
	dialing     bool
	answered    bool
	silentTicks int
	lastErr     error
}

// hush has a caller stop repeating its request.
type hush struct{}

func (k *caller) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		k.lastErr = errors.New("the cluster has no leader; see the nodes' logs, and check that they reach Consul, each other and the home")
		k.connect(c)
		c.Every(time.Second, func() { k.tick(c) })
	case hush:
		k.request = nil
	case supervise.ChildStopped:
		if k.link, k.lastErr = nil, m.Err; k.embedded {
			c.Exit(fmt.Errorf("the embedded node has stopped: %w", m.Err))
		}
	case proto.Message:
		if c.Sender() != nil { // only the link names itself
			k.answered, k.silentTicks = true, 0
			c.Send(c.Parent(), m)
		} else {
			k.request = m
			k.ask(c)
		}
	}
}

func (k *caller) ask(c *supervise.Context) {
	if k.link != nil && k.request != nil {
		c.Send(k.link, k.request)
	}
}

func (k *caller) connect(c *supervise.Context) {
	k.dialing = true
	supervise.Call(c, k.dial, func(stream io.ReadWriteCloser, err error) {
		switch k.dialing = false; {
		case err == nil:
			k.link = c.Start("link", link.New(stream))
			k.ask(c)
		case !k.answered || errors.Is(err, gate.ErrWrongSecret):
			c.Exit(err)
		default:
			k.lastErr = err
		}
	})
}

func (k *caller) tick(c *supervise.Context) {
	if k.embedded || k.request == nil {
		return
	}
	switch k.silentTicks++; {
	case k.silentTicks == outageTicks, k.silentTicks == firstAnswerTicks && !k.answered:
		c.Exit(errors.Join(fmt.Errorf("no answer from the cluster in %d s", k.silentTicks), k.lastErr))
	case k.link == nil && !k.dialing:
		k.connect(c)
	case k.link != nil && k.answered && k.silentTicks%redialTicks == 0:
		c.Stop(k.link)
	default:
		k.ask(c)
	}
}
