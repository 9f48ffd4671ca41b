// Package consul finds a cluster's nodes, and elects its leader, through Consul.
//
// Each node is an instance of the service troupe-CLUSTER with a TTL check. The leader
// holds the key troupe/CLUSTER/leader, through a session that ends with that check.
package consul

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"
)

// DefaultCluster is the name of a cluster that is given none.
const DefaultCluster = "default"

const callTimeout = 3 * time.Second

// A Member is what a node tells of itself.
type Member struct {
	Name string
	// Incarnation differs for each start of a node.
	Incarnation string
	// Address takes clients and shuffle requests, and ActorAddress the messages of other nodes.
	Address, ActorAddress string
	Home                  string
	// Fingerprint stands for its secret.
	Fingerprint string
}

func (m Member) meta() map[string]string {
	return map[string]string{
		"name": m.Name, "incarnation": m.Incarnation, "address": m.Address, "actor_address": m.ActorAddress, "home": m.Home, "fingerprint": m.Fingerprint,
	}
}

// A Cluster is one cluster's part of a Consul.
type Cluster struct {
	client        *api.Client
	address, name string
}

// Open takes the token and the TLS settings from Consul's usual variables.
func Open(address, cluster string) (*Cluster, error) {
	config := api.DefaultConfig()
	config.Address = strings.TrimPrefix(address, "consul://")
	client, err := api.NewClient(config)
	if err != nil {
		return nil, fmt.Errorf("reach Consul at %s: %w", address, err)
	}
	return &Cluster{client, address, cluster}, nil
}

func (c *Cluster) service() string { return "troupe-" + c.name }

func (c *Cluster) leaderKey() string { return "troupe/" + c.name + "/leader" }

// explain adds the remedy to an error of Consul's.
func (c *Cluster) explain(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[api.StatusError](err); ok && refusal.Code == http.StatusForbidden {
		return fmt.Errorf("the token was refused by Consul at %s (%s); set CONSUL_HTTP_TOKEN to one that may write the service %s, sessions and the keys under troupe/%s/, and read nodes",
			c.address, refusal.Body, c.service(), c.name)
	}
	return fmt.Errorf("reach Consul at %s: %w; check that its agent runs there, and CONSUL_HTTP_SSL and CONSUL_CACERT if it uses TLS", c.address, err)
}

// Members returns the nodes whose checks pass.
func (c *Cluster) Members(ctx context.Context) ([]Member, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	members, _, err := c.members(new(api.QueryOptions).WithContext(ctx))
	return members, c.explain(err)
}

func (c *Cluster) members(query *api.QueryOptions) (members []Member, index uint64, err error) {
	entries, meta, err := c.client.Health().Service(c.service(), "", true, query)
	if err != nil {
		return nil, 0, err
	}
	for _, entry := range entries {
		m := entry.Service.Meta
		members = append(members, Member{m["name"], m["incarnation"], m["address"], m["actor_address"], m["home"], m["fingerprint"]})
	}
	return members, meta.LastIndex, nil
}
