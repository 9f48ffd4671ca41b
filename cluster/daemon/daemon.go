// Package daemon runs a node that others reach over the network: troupe node.
package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/rs/zerolog"

	"github.com/troupe-mr/troupe/actors/jobtracker"
	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/cluster"
	"github.com/troupe-mr/troupe/cluster/consul"
	"github.com/troupe-mr/troupe/cluster/mesh"
	"github.com/troupe-mr/troupe/cluster/metrics"
	"github.com/troupe-mr/troupe/internal/blob"
	"github.com/troupe-mr/troupe/internal/cli"
	"github.com/troupe-mr/troupe/internal/identity"
	"github.com/troupe-mr/troupe/internal/registry"
)

const (
	// startTimeout bounds the first contact with the home.
	startTimeout = 10 * time.Second
	// The transport flushes nothing when it stops, so the last heartbeat is given this long to leave.
	lastWordsDelay = 100 * time.Millisecond
)

type daemon struct {
	Config
	log       zerolog.Logger
	authority *identity.Authority
	registry  *registry.Registry
	scratch   *scratch
	system    *supervise.System
	mesh      *mesh.Mesh
	node      *cluster.Node
	// membership is nil in a cluster of one.
	membership *consul.Membership
	// cleanUps run last first.
	cleanUps []func() error
}

// Run runs a node until ctx ends, and then drains it.
func Run(ctx context.Context, config Config, log zerolog.Logger) (err error) {
	d := &daemon{Config: config, log: log}
	defer func() {
		for _, cleanUp := range slices.Backward(d.cleanUps) {
			err = errors.Join(err, cleanUp())
		}
	}()
	if err := d.start(ctx); err != nil {
		if ctx.Err() != nil {
			return errors.New("stopped while starting")
		}
		return err
	}
	if err := d.watch(ctx); err != nil {
		return err
	}
	d.drain()
	return nil
}

func (d *daemon) atExit(cleanUp func() error) { d.cleanUps = append(d.cleanUps, cleanUp) }

func (d *daemon) start(ctx context.Context) (err error) {
	if err := d.resolve(); err != nil {
		return cli.Usage(err)
	}
	if d.authority, err = identity.Load(d.SecretFile, true); err != nil {
		return err
	}
	listener, port, err := d.listen(ctx, d.Port)
	if err != nil {
		return err
	}
	d.atExit(func() error { _ = listener.Close(); return nil })
	if err := d.name(port); err != nil {
		return err
	}
	d.log = d.log.With().Str("node", d.Name).Logger()
	if err := d.openStorage(ctx); err != nil {
		return err
	}
	if err := d.startActors(ctx, d.advertised(port)); err != nil {
		return err
	}
	d.serve(listener)
	if d.Consul != "" {
		if err := d.join(ctx, d.advertised(port)); err != nil {
			return err
		}
	}
	d.log.Info().Str("address", d.advertised(port)).Str("cluster", d.Cluster).
		Str("home", d.Home).Int("slots", d.Slots).Int64("memory_bytes", d.MemoryBytes).Msg("node started")
	_, _ = systemd.SdNotify(false, systemd.SdNotifyReady) // does nothing outside systemd
	return nil
}

func (d *daemon) openStorage(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if d.registry, err = registry.Open(d.Home, d.Cluster); err == nil {
		err = d.registry.Prepare(ctx)
	}
	if err != nil {
		return fmt.Errorf("the home (--home) cannot be used: %w", err)
	}
	if d.scratch, err = openScratch(d.LocalDir, d.Cluster, d.Name); err != nil {
		return err
	}
	d.atExit(d.scratch.remove)
	return nil
}

func (d *daemon) startActors(ctx context.Context, address string) error {
	d.system = supervise.NewSystem(d.log)
	d.atExit(func() error { d.system.Close(); return nil })
	if d.Consul != "" { // a cluster of one has no peer to open a port for
		if err := d.startMesh(ctx); err != nil {
			return err
		}
	}
	tracker := jobtracker.Config{Node: d.Name, Cluster: d.Cluster, Home: d.Home, Policy: d.Policy, Registry: d.registry, Retention: d.Retention, Alone: d.Consul == ""}
	if d.Metrics != "" {
		kept := metrics.New(d.system)
		tracker.Observe = kept.Observe
		if err := d.serveMetrics(ctx, kept.Handler()); err != nil {
			return err
		}
	}
	d.node = cluster.Start(d.system, cluster.Config{
		Tracker:  tracker,
		Capacity: d.Capacity, LocalDir: d.scratch.dir, Launch: d.scratch.launcher(d.authority, d.log), Address: address,
	})
	d.atExit(func() error { _ = d.node.Stop(); return nil })
	return nil
}

func (d *daemon) startMesh(ctx context.Context) error {
	port := 0
	if d.Port != 0 {
		port = d.Port + 1
	}
	// The library listens by itself, and must know its port beforehand.
	probe, port, err := d.listen(ctx, port)
	if err != nil {
		return err
	}
	_ = probe.Close()
	d.mesh, err = mesh.Start(d.system.ActorSystem, mesh.Config{
		Cluster: d.Cluster, Host: strings.TrimSuffix(net.JoinHostPort(d.Bind, ""), ":"), Port: port, Address: d.advertised(port),
		TLS: d.authority.Member(), Admit: cluster.Admit,
	})
	if err == nil {
		d.atExit(func() error { d.mesh.Stop(); return nil })
	}
	return err
}

func (d *daemon) join(ctx context.Context, address string) error {
	directory, err := consul.Open(d.Consul, d.Cluster)
	if err != nil {
		return err
	}
	self := consul.Member{Name: d.Name, Incarnation: rand.Text(), Address: address, ActorAddress: d.system.Address(), Home: d.Home, Fingerprint: d.authority.Fingerprint()}
	d.membership, err = directory.Join(ctx, self, consul.Events{Leader: d.node.Follow, Members: func(members []consul.Member) {
		peers, addresses := make([]mesh.Member, len(members)), make([]string, len(members))
		for i, m := range members {
			peers[i], addresses[i] = mesh.Member{Incarnation: m.Incarnation, Address: m.ActorAddress}, m.ActorAddress
		}
		d.mesh.SetMembers(peers)
		d.node.Meet(addresses)
	}}, d.log)
	if err != nil {
		return err
	}
	d.atExit(func() error {
		_ = d.node.Stop() // before the lock is free
		if err := d.membership.Leave(); err != nil {
			d.log.Warn().Err(err).Msg("left without telling Consul")
		}
		return nil
	})
	return nil
}

// watch does the node's chores until it is told to stop, or fails.
func (d *daemon) watch(ctx context.Context) error {
	watchdog, _ := systemd.SdWatchdogEnabled(false)
	for pet, expire := time.Tick(watchdog/3), time.Tick(min(d.Retention/4, time.Hour)); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-d.node.Done():
			return d.node.Wait()
		case <-pet:
			if d.node.Health(ctx) == nil {
				_, _ = systemd.SdNotify(false, systemd.SdNotifyWatchdog)
			}
		case <-expire:
			if err := blob.Expire(ctx, cacheIn(d.scratch.dir), time.Now().Add(-d.Retention), nil); err != nil {
				d.log.Warn().Err(err).Msg("could not remove expired programs")
			}
		}
	}
}

func (d *daemon) drain() {
	d.log.Info().Stringer("timeout", d.DrainTimeout).Msg("draining")
	_, _ = systemd.SdNotify(false, systemd.SdNotifyStopping)
	if d.membership != nil {
		d.membership.Retire()
	}
	select {
	case <-d.node.Drain():
		time.Sleep(lastWordsDelay)
	case <-time.After(d.DrainTimeout):
		d.log.Warn().Msg("stopping with work left, which will be run again")
	}
	d.log.Info().Msg("node stopped")
}
