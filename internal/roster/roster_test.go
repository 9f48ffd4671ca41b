package roster_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/internal/roster"
	"github.com/troupe-mr/troupe/messages"
)

func want(t *testing.T, effects []proto.Message, want string) {
	t.Helper()
	var got []string
	for _, effect := range effects {
		text := string(proto.MessageName(effect).Name())
		if e, ok := effect.(interface{ GetRun() string }); ok {
			text += fmt.Sprintf("(%s)", e.GetRun())
		}
		got = append(got, text)
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func beat(incarnation int64, sequence uint64, runs ...string) *messages.Heartbeat {
	b := &messages.Heartbeat{Tracker: "t", Incarnation: incarnation, Sequence: sequence}
	for _, run := range runs {
		b.Jobs = append(b.Jobs, &messages.JobReport{Run: run})
	}
	return b
}

func TestHeartbeats(t *testing.T) {
	r, orders := roster.New(1), &messages.Orders{Tracker: "t", Run: "live"}
	r.Admit("live")
	want(t, r.Heartbeat(beat(1, 2, "ended")), "Orders(ended) Offer")
	want(t, r.Heartbeat(beat(1, 1)), "")
	r.Ordered(orders)
	want(t, r.Heartbeat(beat(1, 3)), "JobReport(live) Offer")
	want(t, r.Heartbeat(beat(2, 1)), "TrackerLost() TrackerLost(live) Offer")
	want(t, r.Heartbeat(beat(1, 4)), "")

	r.Ordered(orders)
	for range roster.LeaseTicks {
		want(t, r.Tick(), "")
	}
	want(t, r.Tick(), "TrackerLost() TrackerLost(live)")
	want(t, []proto.Message{r.Ordered(orders)}, "TrackerLost(live)")
}
