package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/troupe-mr/troupe/cluster"
	"github.com/troupe-mr/troupe/cluster/consul"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/slots"
)

const leastRetention = time.Second

// Config holds the options of troupe node.
type Config struct {
	// Consul is the HOST:PORT of an agent. Without it the node is a cluster of one.
	Consul        string
	Cluster, Name string
	// Port takes clients and shuffle requests, and the next the messages of other nodes. Zero picks both.
	Bind, Advertise string
	Port            int
	Home, LocalDir  string
	SecretFile      string
	cluster.Capacity
	Policy                  slots.Policy
	Retention, DrainTimeout time.Duration
	AllowFaults             bool
	// Metrics, if set, is the HOST:PORT that serves metrics and profiles over plain HTTP.
	Metrics string
}

// Names stand in paths and in Consul's names.
var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

func (c *Config) resolve() (err error) {
	ip := net.ParseIP(c.Bind)
	switch {
	case ip == nil:
		return fmt.Errorf("--bind is %q; want an IP address of this machine, or 0.0.0.0 for all", c.Bind)
	case ip.IsUnspecified() && c.Advertise == "":
		return errors.New("--bind names every address; add --advertise with the host name or address at which other machines reach this one")
	case c.Port < 0 || c.Port > 65534:
		return fmt.Errorf("--port is %d; want up to 65534, as the next is used too", c.Port)
	case c.Policy != slots.Fair && c.Policy != slots.FIFO:
		return fmt.Errorf("--scheduler is %q; want fair or fifo", c.Policy)
	case c.Retention < leastRetention:
		return fmt.Errorf("--retention is %s; want at least %s", c.Retention, leastRetention)
	}
	if _, _, err := net.SplitHostPort(c.Advertise); err == nil {
		return fmt.Errorf("--advertise is %q; want a host alone, and give the port with --port", c.Advertise)
	}
	c.Advertise = cmp.Or(c.Advertise, c.Bind)
	if c.Capacity, err = c.Resolve(); err != nil {
		return err
	}
	if c.Home, err = config.Home(c.Home); err != nil {
		return err
	}
	c.LocalDir, err = filepath.Abs(cmp.Or(c.LocalDir, os.TempDir()))
	return err
}

// name fills in the names, once the port is known. A lone node keeps its history from start to start.
func (c *Config) name(port int) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	if c.Consul != "" || c.Port != 0 {
		host += "-" + strconv.Itoa(port)
	}
	if c.Name = cmp.Or(c.Name, host); c.Consul == "" {
		c.Cluster = cmp.Or(c.Cluster, "node-"+c.Name)
	}
	c.Cluster = cmp.Or(c.Cluster, consul.DefaultCluster)
	for _, name := range []string{c.Name, c.Cluster} {
		if !validName.MatchString(name) {
			return fmt.Errorf("%q cannot name a node or a cluster; give --name and --cluster-name of letters, digits, dots, dashes and underscores", name)
		}
	}
	return nil
}

func (c *Config) listen(ctx context.Context, port int) (net.Listener, int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(c.Bind, strconv.Itoa(port)))
	if err != nil {
		return nil, 0, fmt.Errorf("%w; a node takes its --port and the next on its --bind address, so stop what uses them or choose others", err)
	}
	return listener, int(netip.MustParseAddrPort(listener.Addr().String()).Port()), nil
}

func (c *Config) advertised(port int) string {
	return net.JoinHostPort(c.Advertise, strconv.Itoa(port))
}
