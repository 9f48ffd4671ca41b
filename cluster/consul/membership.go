package consul

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/consul/api"
	"github.com/rs/zerolog"
)

const (
	ttl = 3 * time.Second
	// No loop here turns faster than this after an error, or than pause without one.
	interval = time.Second
	pause    = 50 * time.Millisecond
	// After an outage the others leave the lock alone for this long, so that the leader keeps its jobs.
	grace     = 3 * time.Second
	watchWait = 5 * time.Second
)

// Events are how a node hears of its cluster. Either may repeat itself.
type Events struct {
	Members func([]Member)
	// Leader gets the actor address of the node that holds the lock.
	Leader func(address string)
}

// A Membership keeps a node registered, and standing for leader.
type Membership struct {
	cluster *Cluster
	self    Member
	events  Events
	log     zerolog.Logger
	stop    context.CancelFunc
	loops   sync.WaitGroup

	failing atomic.Bool
	// lastFailure is in Unix nanoseconds.
	lastFailure atomic.Int64
	retiring    atomic.Bool
	// These belong to the loop that watches the lock.
	session string
	leads   bool
}

// Join registers a node, or says why it cannot. From then on it rides out every failure.
func (c *Cluster) Join(ctx context.Context, self Member, events Events, log zerolog.Logger) (*Membership, error) {
	m := &Membership{cluster: c, self: self, events: events, log: log}
	if err := m.checkFits(ctx); err != nil {
		return nil, err
	}
	_ = m.deregister() // what is left of an earlier start would keep its critical state
	if err := m.register(ctx); err != nil {
		return nil, c.explain(err)
	}
	if err := m.checkMayLead(ctx); err != nil {
		return nil, errors.Join(c.explain(err), m.deregister())
	}
	ctx, m.stop = context.WithCancel(context.WithoutCancel(ctx))
	m.loops.Go(func() { m.repeat(ctx, interval, m.refresh) })
	m.loops.Go(func() { m.watch(ctx, m.watchMembers) })
	m.loops.Go(func() { m.watch(ctx, m.watchLock) })
	return m, nil
}

// checkFits refuses a node that would break the cluster. It first waits out the check of one that has just died.
func (m *Membership) checkFits(ctx context.Context) error {
	var logOnce sync.Once
	for deadline := time.Now().Add(ttl + 2*interval); ; sleep(ctx, interval/4) {
		members, err := m.cluster.Members(ctx)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(members, func(o Member) bool {
			return o.Name == m.self.Name || o.Home != m.self.Home || o.Fingerprint != m.self.Fingerprint
		})
		switch {
		case at < 0:
			return nil
		case time.Now().Before(deadline):
			logOnce.Do(func() {
				m.log.Info().Str("other", members[at].Name).Msg("waiting to see whether a node that clashes with this one is alive")
			})
		case members[at].Fingerprint != m.self.Fingerprint:
			return fmt.Errorf("the node %s has another secret; give all nodes a copy of one --secret-file, and to change it stop them all first", members[at].Name)
		case members[at].Name == m.self.Name:
			return fmt.Errorf("a node named %s already runs at %s; give this one another --name", m.self.Name, members[at].Address)
		default:
			return fmt.Errorf("this node's home is %s, and that of %s is %s; give all nodes the same --home", m.self.Home, members[at].Name, members[at].Home)
		}
	}
}

func (m *Membership) id() string { return m.cluster.service() + "-" + m.self.Name }

func (m *Membership) checkID() string { return "service:" + m.id() }

func (m *Membership) register(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	host, port, _ := net.SplitHostPort(m.self.Address)
	number, _ := strconv.Atoi(port)
	return m.cluster.client.Agent().ServiceRegisterOpts(&api.AgentServiceRegistration{
		ID: m.id(), Name: m.cluster.service(), Address: host, Port: number, Meta: m.self.meta(),
		Check: &api.AgentServiceCheck{CheckID: m.checkID(), TTL: ttl.String(), Status: api.HealthPassing, DeregisterCriticalServiceAfter: "1m"},
	}, api.ServiceRegisterOpts{}.WithContext(ctx))
}

func (m *Membership) deregister() error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	return m.cluster.explain(m.cluster.client.Agent().ServiceDeregisterOpts(m.id(), new(api.QueryOptions).WithContext(ctx)))
}

// refresh registers anew if Consul has forgotten the node.
func (m *Membership) refresh(ctx context.Context) error {
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := m.cluster.client.Agent().UpdateTTLOpts(m.checkID(), "", api.HealthPassing, new(api.QueryOptions).WithContext(call))
	if _, answered := errors.AsType[api.StatusError](err); answered {
		err = m.register(ctx)
	}
	if err == nil && m.failing.Swap(false) {
		m.log.Info().Msg("Consul answers again")
	}
	return err
}

func (m *Membership) repeat(ctx context.Context, every time.Duration, step func(context.Context) error) {
	for ctx.Err() == nil {
		wait := every
		if err := step(ctx); err != nil && ctx.Err() == nil {
			wait = interval
			if m.lastFailure.Store(time.Now().UnixNano()); !m.failing.Swap(true) {
				m.log.Warn().Err(m.cluster.explain(err)).Msg("going on without Consul")
			}
		}
		sleep(ctx, wait)
	}
}

// watch repeats a blocking query. Consul's indexes start again when it loses its data.
func (m *Membership) watch(ctx context.Context, query func(*api.QueryOptions) (index uint64, err error)) {
	var last uint64
	m.repeat(ctx, pause, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, watchWait+callTimeout)
		defer cancel()
		index, err := query((&api.QueryOptions{WaitIndex: last, WaitTime: watchWait}).WithContext(ctx))
		if index < last {
			index = 0
		}
		last = index
		return err
	})
}

func (m *Membership) watchMembers(query *api.QueryOptions) (uint64, error) {
	members, index, err := m.cluster.members(query)
	if err == nil {
		m.events.Members(members)
	}
	return index, err
}

// Retire keeps the node from becoming the leader.
func (m *Membership) Retire() { m.retiring.Store(true) }

// Leave takes the node out of Consul, which also frees the lock if it has it.
func (m *Membership) Leave() error {
	m.stop()
	m.loops.Wait()
	return m.deregister()
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
