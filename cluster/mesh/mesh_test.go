package mesh_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/cluster/mesh"
	"github.com/troupe-mr/troupe/internal/identity"
	"github.com/troupe-mr/troupe/internal/services"
	"github.com/troupe-mr/troupe/messages"
)

const (
	patience = 30 * time.Second
	admitted = "troupe.Prompt"
)

// The library sets gRPC's logger whenever a member starts, which races with any other in
// the same process. A node has only one; this test runs itself again with that race excused.
func TestMain(m *testing.M) {
	if excuses, _ := filepath.Abs("testdata/races.txt"); !strings.Contains(os.Getenv("GORACE"), excuses) {
		log.Fatal(syscall.Exec(os.Args[0], os.Args, append([]string{fmt.Sprintf("GORACE=suppressions=%q", excuses)}, os.Environ()...)))
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAuthority(t *testing.T) *identity.Authority {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(path, []byte(identity.NewSecret()), 0o600))
	authority, err := identity.Load(path, false)
	check(t, err)
	return authority
}

// A member has one actor, named inbox, that passes on the text of each Prompt.
type member struct {
	*mesh.Mesh
	system *supervise.System
	config mesh.Config
	heard  chan string
}

func (m *member) Receive(c *supervise.Context) {
	if prompt, ok := c.Message().(*messages.Prompt); ok {
		m.heard <- prompt.GetTracker()
	}
}

func start(t *testing.T, authority *identity.Authority) *member {
	t.Helper()
	port := services.Ports(1)
	m := &member{system: supervise.NewSystem(zerolog.Nop()), heard: make(chan string, 100_000), config: mesh.Config{
		Cluster: "test", Host: "127.0.0.1", Port: port, Address: fmt.Sprint("127.0.0.1:", port), TLS: authority.Member(),
		Admit: func(id, messageType string) bool { return id == "inbox" && messageType == admitted },
	}}
	var err error
	m.Mesh, err = mesh.Start(m.system.ActorSystem, m.config)
	check(t, err)
	t.Cleanup(m.Stop)
	m.system.Start("inbox", m)
	return m
}

func (m *member) send(address, text string) {
	m.system.Root.Send(actor.NewPID(address, "inbox"), &messages.Prompt{Tracker: text})
}

func (m *member) next(t *testing.T) string {
	t.Helper()
	select {
	case text := <-m.heard:
		return text
	case <-time.After(patience):
		t.Fatal("no message came")
		return ""
	}
}

func (m *member) want(t *testing.T, text string) {
	t.Helper()
	if got := m.next(t); got != text {
		t.Fatalf("got %.20q, want %.20q", got, text)
	}
}

func batch(target, typeName string, m proto.Message, change func(*remote.MessageEnvelope)) *remote.RemoteMessage {
	data, _ := proto.Marshal(m)
	envelope := &remote.MessageEnvelope{MessageData: data}
	if change != nil {
		change(envelope)
	}
	return &remote.RemoteMessage{MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: &remote.MessageBatch{
		TypeNames: []string{typeName}, Targets: []*actor.PID{{Address: "another-spelling:1", Id: target}}, Envelopes: []*remote.MessageEnvelope{envelope},
	}}}
}

func dial(t *testing.T, m *member, creds credentials.TransportCredentials) remote.RemotingClient {
	t.Helper()
	conn, err := grpc.NewClient(m.config.Address, grpc.WithTransportCredentials(creds), grpc.WithNoProxy())
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return remote.NewRemotingClient(conn)
}

func TestMesh(t *testing.T) {
	authority := newAuthority(t)
	a, b := start(t, authority), start(t, authority)

	t.Run("a port in use is an error", func(t *testing.T) {
		if _, err := mesh.Start(supervise.NewSystem(zerolog.Nop()).ActorSystem, a.config); err == nil || !strings.Contains(err.Error(), "address already in use") {
			t.Error(err)
		}
	})
	t.Run("strangers and tasks are shut out", func(t *testing.T) { strangers(t, b, authority) })
	t.Run("malformed messages harm nothing", func(t *testing.T) { malformed(t, b, authority) })

	t.Run("a burst and a large message arrive, whatever their bytes", func(t *testing.T) {
		texts := []string{strings.Repeat("\xff", 8<<20)}
		for i := range 2000 {
			texts = append(texts, fmt.Sprintf("%10000d", i))
		}
		for _, text := range texts {
			a.send(b.config.Address, text)
		}
		for _, text := range texts {
			b.want(t, text)
		}
	})

	t.Run("a member that lapses is taken back, and its teardown does not repeat", func(t *testing.T) {
		both := []mesh.Member{{"a", a.config.Address}, {"b", b.config.Address}}
		for range 3 {
			a.SetMembers(both)
			a.SetMembers(both[:1])
			if a.SetMembers(both); a.Members() != 2 {
				t.Fatalf("%d members", a.Members())
			}
			// What is sent during the teardown may be lost. After it, a long series must arrive whole.
			for sent, inOrder := 0, 0; inOrder < 500; sent++ {
				if sent == 5000 {
					t.Fatal("messages keep being lost")
				}
				a.send(b.config.Address, "ping")
				select {
				case <-b.heard:
					inOrder++
				case <-time.After(time.Second):
					inOrder = 0
					sent += 499
				}
			}
		}
	})
}

func strangers(t *testing.T, m *member, authority *identity.Authority) {
	t.Helper()
	taskCredentials, err := authority.ForTask("job")
	check(t, err)
	task, err := identity.Config(taskCredentials)
	check(t, err)
	otherSecret := newAuthority(t).Member()
	otherSecret.RootCAs = authority.Member().RootCAs // it trusts the node, and still must not get in
	for name, creds := range map[string]credentials.TransportCredentials{
		"plain text": insecure.NewCredentials(), "another secret": credentials.NewTLS(otherSecret), "a task": credentials.NewTLS(task),
		"no certificate": credentials.NewTLS(&tls.Config{RootCAs: task.RootCAs, ServerName: task.ServerName}),
	} {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		stream, err := dial(t, m, creds).Receive(ctx)
		if err == nil {
			_ = stream.Send(batch("inbox", admitted, &messages.Prompt{Tracker: name}, nil))
			_, err = stream.Recv()
		}
		if err == nil || ctx.Err() != nil || len(m.heard) > 0 {
			t.Errorf("%s was not refused: %v", name, err)
		}
		cancel()
	}
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", m.config.Address)
	check(t, err)
	_, err = conn.Write([]byte("not TLS\n"))
	check(t, err)
	check(t, conn.Close())
}

func malformed(t *testing.T, m *member, authority *identity.Authority) {
	t.Helper()
	client := dial(t, m, credentials.NewTLS(authority.Member()))
	if _, err := client.ListProcesses(t.Context(), &remote.ListProcessesRequest{}); err == nil {
		t.Error("a diagnostic call was served")
	}
	stream, err := client.Receive(t.Context())
	check(t, err)
	bad := &messages.Prompt{Tracker: "bad"}
	for _, message := range []*remote.RemoteMessage{
		batch("inbox", "troupe.FromALaterRelease", bad, nil),
		batch("inbox", "actor.Stop", &actor.Stop{}, nil),
		batch("inbox", "actor.PoisonPill", &actor.PoisonPill{}, nil),
		batch("eventstream", admitted, bad, nil),
		batch("inbox", admitted, bad, func(e *remote.MessageEnvelope) { e.Target = 7 }),
		batch("inbox", admitted, bad, func(e *remote.MessageEnvelope) { e.TypeId = -1 }),
		batch("inbox", admitted, bad, func(e *remote.MessageEnvelope) { e.Sender = 1 }),
		batch("inbox", admitted, bad, func(e *remote.MessageEnvelope) { e.SerializerId = 9 }),
		batch("inbox", admitted, &messages.Prompt{Tracker: "good, under another spelling of the address"}, nil),
	} {
		check(t, stream.Send(message))
	}
	m.want(t, "good, under another spelling of the address")

	check(t, stream.Send(batch("inbox", admitted, bad, func(e *remote.MessageEnvelope) { e.MessageData = []byte{0xff} })))
	if _, err := stream.Recv(); err == nil || !strings.Contains(err.Error(), "the stream has ended") {
		t.Errorf("after bytes that cannot be decoded: %v", err)
	}
}
