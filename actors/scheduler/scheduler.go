// Package scheduler is the actor that shares out slots. Its decisions are made in package slots.
package scheduler

import (
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/slots"
	"github.com/troupe-mr/troupe/messages"
)

type scheduler struct{ ledger *slots.Ledger }

// New returns a Scheduler, which sends its Assignments and Prompts to its parent.
func New() supervise.Actor { return scheduler{slots.NewLedger()} }

func (s scheduler) Receive(c *supervise.Context) {
	var effects []proto.Message
	switch m := c.Message().(type) {
	case *messages.Offer:
		effects = s.ledger.Offer(m)
	case *messages.Demand:
		effects = s.ledger.Demand(m)
	}
	for _, effect := range effects {
		c.Send(c.Parent(), effect)
	}
}
