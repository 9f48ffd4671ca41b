package daemon

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"github.com/troupe-mr/troupe/actors/faults"
	"github.com/troupe-mr/troupe/cluster/gate"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/shuffle"
	"github.com/troupe-mr/troupe/messages"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 30 * time.Second
)

func (d *daemon) serve(listener net.Listener) {
	mux := http.NewServeMux()
	gate.Register(mux, d.node.Serve, d.node.Health)
	gate.RegisterSurvey(mux, d.AllowFaults, func(ctx context.Context, survey *messages.Survey) (*messages.ActorList, error) {
		return faults.Gather(ctx, d.system, survey)
	})
	mux.Handle(shuffle.Route, shuffle.Handler(func(job string) (string, bool) { return jobdir.Scratch(d.scratch.dir, job) }))
	d.serveHTTP(tls.NewListener(shuffle.Listener{Listener: listener}, d.authority.Member()), mux)
}

func (d *daemon) serveMetrics(ctx context.Context, handler http.Handler) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", d.Metrics)
	if err != nil {
		return fmt.Errorf("--metrics: %w; give a free HOST:PORT of this machine, such as 127.0.0.1:9410", err)
	}
	d.log.Info().Stringer("metrics", listener.Addr()).Msg("serving metrics")
	d.serveHTTP(listener, handler)
	return nil
}

func (d *daemon) serveHTTP(listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler: handler, ConnContext: shuffle.ConnContext, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: 16 << 10,
		// Strangers cause these, so they must not be able to fill the log.
		ErrorLog: slog.NewLogLogger(zerolog.NewSlogHandler(d.log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute})), slog.LevelWarn),
	}
	go func() { _ = server.Serve(listener) }()
	d.atExit(server.Close)
}
