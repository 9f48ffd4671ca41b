// Package link bridges two actor systems over a stream that one of them opened.
//
// A link is a child actor. What its parent sends it comes out of the link at the
// other end, in order, for that one's parent. It stops when the stream ends.
package link

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/troupe-mr/troupe/actors/supervise"
)

const (
	// MaxMessageBytes bounds what a peer can make this process allocate.
	MaxMessageBytes = 64 << 20
	// A peer that leaves this much unread is taken to be stuck.
	maxQueuedBytes = 2 * MaxMessageBytes
)

type link struct {
	stream  io.ReadWriteCloser
	queued  *bytes.Buffer
	writing bool
}

// New returns a link, which owns the stream.
func New(stream io.ReadWriteCloser) supervise.Actor {
	return &link{stream: stream, queued: new(bytes.Buffer)}
}

func (l *link) Receive(c *supervise.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		root, self, parent := c.ActorSystem().Root, c.Self(), c.Parent()
		c.Go(func(ctx context.Context) error {
			context.AfterFunc(ctx, func() { _ = l.stream.Close() })
			return read(l.stream, func(m proto.Message) { root.RequestWithCustomSender(parent, m, self) })
		}, c.Exit)
	case proto.Message:
		if err := l.queue(m); err != nil {
			c.Exit(err)
			return
		}
		l.flush(c)
	}
}

func (l *link) queue(m proto.Message) error {
	if l.queued.Len() > maxQueuedBytes {
		return errors.New("the other end of the link has stopped reading")
	}
	envelope, err := anypb.New(m)
	if err == nil {
		_, err = protodelim.MarshalTo(l.queued, envelope)
	}
	return err
}

func (l *link) flush(c *supervise.Context) {
	if l.writing || l.queued.Len() == 0 {
		return
	}
	batch := l.queued
	l.queued, l.writing = new(bytes.Buffer), true
	c.Go(func(context.Context) error {
		_, err := batch.WriteTo(l.stream)
		return err
	}, func(err error) {
		// After an error the reader ends the link, once it has delivered what did arrive.
		if l.writing = err != nil; err == nil {
			l.flush(c)
		}
	})
}

// read drops messages that are not Troupe's, or that only a later release knows.
func read(stream io.Reader, deliver func(proto.Message)) error {
	r := bufio.NewReader(stream)
	for {
		envelope := new(anypb.Any)
		if err := (protodelim.UnmarshalOptions{MaxSize: MaxMessageBytes}).UnmarshalFrom(r, envelope); err != nil {
			return fmt.Errorf("link closed: %w", err)
		}
		if envelope.MessageName().Parent() != "troupe" {
			continue
		}
		m, err := envelope.UnmarshalNew()
		if errors.Is(err, protoregistry.NotFound) {
			continue
		} else if err != nil {
			return fmt.Errorf("link closed on a malformed message: %w", err)
		}
		deliver(m)
	}
}
