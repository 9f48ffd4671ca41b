package mesh

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"github.com/troupe-mr/troupe/internal/failure"
)

// A guard stands before the library's reader, which trusts its peer: it dies of an unknown
// type or a bad index, stops any actor that it is told to, and relays to any address.
type guard struct {
	address string
	admit   func(actorID, messageType string) bool
	// banList is held while the library changes its list of members that have left, or
	// looks a new peer up in it, which it does without a lock.
	banList *sync.Mutex
}

// stream always ends with an error; after a clean end the sender would never reconnect.
func (g guard) stream(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	guarded := &guardedStream{ServerStream: stream, guard: g}
	defer guarded.endHandshake()
	err := failure.Catch(func() error { return handle(server, guarded) })
	return status.Errorf(codes.Aborted, "the stream has ended: %v", err)
}

type guardedStream struct {
	grpc.ServerStream
	guard
	inHandshake bool
}

func (s *guardedStream) endHandshake() {
	if s.inHandshake {
		s.inHandshake = false
		s.banList.Unlock()
	}
}

func (s *guardedStream) RecvMsg(m any) error {
	s.endHandshake()
	if err := s.ServerStream.RecvMsg(m); err != nil {
		return err
	}
	if message, _ := m.(*remote.RemoteMessage); message.GetMessageBatch() != nil {
		s.filter(message.GetMessageBatch())
	} else {
		s.banList.Lock()
		s.inHandshake = true
	}
	return nil
}

func (g guard) filter(batch *remote.MessageBatch) {
	for _, target := range batch.GetTargets() {
		// Under another spelling of this node's address, it would forward the message to itself for ever.
		target.Address = g.address
	}
	within := func(index int32, length int) bool { return index >= 0 && int(index) < length }
	batch.Envelopes = slices.DeleteFunc(batch.GetEnvelopes(), func(e *remote.MessageEnvelope) bool {
		return e.GetSerializerId() != 0 || !within(e.GetTypeId(), len(batch.GetTypeNames())) || !within(e.GetTarget(), len(batch.GetTargets())) ||
			!within(e.GetSender(), len(batch.GetSenders())+1) ||
			!g.admit(batch.GetTargets()[e.GetTarget()].GetId(), batch.GetTypeNames()[e.GetTypeId()])
	})
}

// refuseCalls covers the library's diagnostic calls, all of which panic.
func refuseCalls(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
	return nil, status.Error(codes.Unimplemented, "only actor messages are served here")
}

// quietTeardown keeps the closing of an old connection from being reported as the
// peer's death, which would close its replacement, and so on.
func quietTeardown(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, options...)
	if err != nil {
		return nil, err
	}
	return quietStream{stream, conn}, nil
}

type quietStream struct {
	grpc.ClientStream
	conn *grpc.ClientConn
}

func (s quietStream) RecvMsg(m any) error {
	err := s.ClientStream.RecvMsg(m)
	if err != nil && s.conn.GetState() == connectivity.Shutdown {
		return io.EOF
	}
	return err
}
