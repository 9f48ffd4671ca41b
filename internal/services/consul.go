package services

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// A Consul is a server that keeps no data.
type Consul struct {
	*Server
	// Host defaults to loopback, and Port, the first of three, to a free one.
	Host string
	Port int
	// Token, if set, turns ACLs on, and is the one that may do all.
	Token string
	// Prefix goes before its command, to run it in a network namespace.
	Prefix []string
}

// Address returns its HOST:PORT.
func (c *Consul) Address() string { return net.JoinHostPort(c.Host, strconv.Itoa(c.Port)) }

// Start starts the server, or after Stop starts it again, empty.
func (c *Consul) Start(ctx context.Context, dir string) error {
	program, err := installed("consul/bin/consul")
	if err != nil {
		return err
	}
	if c.Host == "" {
		c.Host = "127.0.0.1"
	}
	if c.Port == 0 {
		c.Port = Ports(3)
	}
	line := slices.Concat(c.Prefix, []string{
		program, "agent", "-dev", "-log-level=info", "-bind=" + c.Host, "-client=" + c.Host, "-hcl", "disable_update_check=true", "-hcl", "connect{enabled=false}",
		"-hcl", fmt.Sprintf("ports{http=%d serf_lan=%d server=%d dns=-1 grpc=-1 serf_wan=-1}", c.Port, c.Port+1, c.Port+2),
	})
	if c.Token != "" {
		line = append(line, "-hcl", fmt.Sprintf(`acl{enabled=true default_policy="deny" tokens{master=%q agent=%q}}`, c.Token, c.Token))
	}
	if c.Server, err = start(ctx, dir, line...); err != nil {
		return err
	}
	return c.await(ctx, func() error {
		line := slices.Concat(c.Prefix, []string{program, "catalog", "nodes", "-http-addr=" + c.Address()})
		cmd := exec.CommandContext(ctx, line[0], line[1:]...)
		cmd.Env = append(os.Environ(), "CONSUL_HTTP_TOKEN="+c.Token)
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "dc1") {
			return fmt.Errorf("%s", out)
		}
		return nil
	})
}
