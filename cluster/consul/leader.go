package consul

import (
	"context"
	"time"

	"github.com/hashicorp/consul/api"
)

// checkMayLead finds out at the start, and not at a failover, whether the token allows an election.
func (m *Membership) checkMayLead(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	write := new(api.WriteOptions).WithContext(ctx)
	// No key has this index, so nothing is deleted.
	if _, _, err := m.cluster.client.KV().DeleteCAS(&api.KVPair{Key: m.cluster.leaderKey(), ModifyIndex: 1}, write); err != nil {
		return err
	}
	return m.createSession(write)
}

func (m *Membership) createSession(write *api.WriteOptions) (err error) {
	// The epoch fences an old leader, so there is no need for Consul's lock delay.
	m.session, _, err = m.cluster.client.Session().Create(&api.SessionEntry{
		Name: m.id(), Checks: []string{"serfHealth", m.checkID()}, LockDelay: time.Millisecond,
	}, write)
	return err
}

// watchLock announces the holder of the lock, or tries to take it. While it has none,
// every node goes on with the leader that it knows.
func (m *Membership) watchLock(query *api.QueryOptions) (uint64, error) {
	pair, meta, err := m.cluster.client.KV().Get(m.cluster.leaderKey(), query)
	if err != nil {
		return 0, err
	}
	if pair != nil && pair.Session != "" {
		// A node that was killed and is back at the same address must wait for its old session to end.
		if m.leads = pair.Session == m.session; m.leads || string(pair.Value) != m.self.ActorAddress {
			m.events.Leader(string(pair.Value))
		}
		return meta.LastIndex, nil
	}
	if !m.leads && (m.retiring.Load() || time.Since(time.Unix(0, m.lastFailure.Load())) < grace) {
		sleep(query.Context(), interval/4)
		return 0, nil
	}
	return 0, m.acquire(new(api.WriteOptions).WithContext(query.Context()))
}

func (m *Membership) acquire(write *api.WriteOptions) error {
	session, _, err := m.cluster.client.Session().Info(m.session, new(api.QueryOptions).WithContext(write.Context()))
	if err == nil && session == nil {
		err = m.createSession(write)
	}
	if err == nil {
		_, _, err = m.cluster.client.KV().Acquire(&api.KVPair{Key: m.cluster.leaderKey(), Value: []byte(m.self.ActorAddress), Session: m.session}, write)
	}
	return err
}
