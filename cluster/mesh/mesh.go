// Package mesh joins a node's actor system to the others', through Proto.Actor's cluster and
// remote. It uses them for addressing and membership only: there are no grains, and no gossip.
package mesh

import (
	"crypto/tls"
	"fmt"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	protocluster "github.com/asynkron/protoactor-go/cluster"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/troupe-mr/troupe/internal/failure"
	"github.com/troupe-mr/troupe/internal/identity"
)

const (
	// gRPC's limit is on a whole batch, and a batch over it is lost without a word.
	batchMessages = 16
	maxBatchBytes = 1 << 30
	// The queues grow; the library's default takes 15 MB a peer up front.
	queueMessages = 256

	pingInterval = 10 * time.Second
	pingTimeout  = 3 * time.Second
	// Gossip bans a silent member for good, and an interval of zero panics.
	never = 100 * 365 * 24 * time.Hour
)

// Config describes a member.
type Config struct {
	Cluster string
	// Host and Port are listened on; Address is what others dial.
	Host    string
	Port    int
	Address string
	TLS     *tls.Config
	// Admit says whether a peer may send a message of a type to an actor.
	Admit func(actorID, messageType string) bool
}

// A Mesh is a started member.
type Mesh struct {
	cluster  *protocluster.Cluster
	provider *provider
	banList  sync.Mutex
}

// Start listens. It must come before any actor is started, as it gives the system its address.
func Start(system *actor.ActorSystem, config Config) (*Mesh, error) {
	serverTLS := config.TLS.Clone()
	serverTLS.VerifyConnection = identity.RequireMember
	m := &Mesh{provider: &provider{started: make(chan error, 1), members: map[Member]string{}}}
	guard := guard{address: config.Address, admit: config.Admit, banList: &m.banList}
	transport := remote.Configure(config.Host, config.Port,
		remote.WithAdvertisedHost(config.Address),
		remote.WithEndpointWriterBatchSize(batchMessages),
		remote.WithEndpointWriterQueueSize(queueMessages), remote.WithEndpointManagerQueueSize(queueMessages),
		remote.WithServerOptions(
			grpc.Creds(credentials.NewTLS(serverTLS)), grpc.MaxRecvMsgSize(maxBatchBytes), grpc.ConnectionTimeout(pingInterval),
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2}),
			grpc.StreamInterceptor(guard.stream), grpc.UnaryInterceptor(refuseCalls)),
		remote.WithDialOptions(
			grpc.WithTransportCredentials(credentials.NewTLS(config.TLS)), grpc.WithNoProxy(), grpc.WithStreamInterceptor(quietTeardown),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout})))
	transport.MaxRetryCount = 1 // each costs a fixed 2 s, and whatever is lost is sent again

	settings := protocluster.Configure(config.Cluster, m.provider, noGrains{}, transport)
	settings.GossipInterval = never
	m.cluster = protocluster.New(system, settings)
	// StartMember panics on a port in use, and sleeps for a second after it has called the provider.
	go func() {
		if err := failure.Catch(func() error { m.cluster.StartMember(); return nil }); err != nil {
			m.provider.started <- fmt.Errorf("start the actor port: %w", err)
		}
	}()
	return m, <-m.provider.started
}

// SetMembers tells the cluster who is in it now. Connections to those that have left are closed.
func (m *Mesh) SetMembers(members []Member) {
	m.banList.Lock()
	defer m.banList.Unlock()
	m.cluster.MemberList.UpdateClusterTopology(m.provider.topology(members))
}

// Members returns how many members the cluster counts.
func (m *Mesh) Members() int { return m.cluster.MemberList.Length() }

// Stop stops listening. The library's graceful way sleeps, flushes nothing, and can panic.
func (m *Mesh) Stop() {
	m.cluster.Gossip.Shutdown()
	m.cluster.Remote.Shutdown(false)
}

type noGrains struct{}

func (noGrains) Get(*protocluster.ClusterIdentity) *actor.PID        { return nil }
func (noGrains) RemovePid(*protocluster.ClusterIdentity, *actor.PID) {}
func (noGrains) Setup(*protocluster.Cluster, []string, bool)         {}
func (noGrains) Shutdown()                                           {}
