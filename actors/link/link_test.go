package link_test

import (
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/rs/zerolog"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/troupe-mr/troupe/actors/link"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/messages"
)

type listener struct {
	stream net.Conn
	heard  []string
}

func (l *listener) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		c.Start("link", link.New(l.stream))
	case *messages.FollowJob:
		l.heard = append(l.heard, m.GetJob())
	case supervise.ChildStopped:
		c.Exit(m.Err)
	}
}

func TestStrangeMessagesAreDroppedAndAHugeOneEndsTheLink(t *testing.T) {
	system := supervise.NewSystem(zerolog.Nop())
	defer system.Close()
	ours, theirs := net.Pipe()
	l := &listener{stream: theirs}
	root := system.Start("listener", l)
	wrap := func(m proto.Message) *anypb.Any {
		envelope, _ := anypb.New(m)
		return envelope
	}
	for _, envelope := range []*anypb.Any{
		wrap(&messages.FollowJob{Job: "not UTF-8: \xff"}), wrap(&actor.PoisonPill{}),
		{TypeUrl: "type.googleapis.com/troupe.FromALaterRelease"}, wrap(&messages.FollowJob{Job: "last"}),
	} {
		if _, err := protodelim.MarshalTo(ours, envelope); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := ours.Write([]byte{0xff, 0xff, 0xff, 0xff, 0x7f}); err != nil {
		t.Fatal(err)
	}
	if err := root.Wait(); err == nil || !strings.Contains(err.Error(), "exceeded") || !slices.Equal(l.heard, []string{"not UTF-8: \xff", "last"}) {
		t.Errorf("heard %q, then %v", l.heard, err)
	}
}
