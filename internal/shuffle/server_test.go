package shuffle_test

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/troupe-mr/troupe/internal/identity"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/shuffle"
)

func TestTheServerGivesATaskItsOwnJobsOutputsAndNothingElse(t *testing.T) {
	root := t.TempDir()
	check(t, os.WriteFile(filepath.Join(root, "secret"), []byte(identity.NewSecret()), 0o600))
	authority, err := identity.Load(filepath.Join(root, "secret"), false)
	check(t, err)
	as := func(run string) *tls.Config {
		credentials, err := authority.ForTask(run)
		check(t, err)
		config, err := identity.Config(credentials)
		check(t, err)
		return config
	}

	mux := http.NewServeMux()
	mux.Handle(shuffle.Route, shuffle.Handler(func(run string) (string, bool) { return jobdir.Scratch(root, run) }))
	mux.HandleFunc("GET /shuffle/9.0.0.0.0.0.0.0", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	server := httptest.NewUnstartedServer(mux)
	var connections atomic.Int64
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.TLS, server.Config.ErrorLog = authority.Member(), log.New(io.Discard, "", 0)
	server.Listener, server.Config.ConnContext = shuffle.Listener{Listener: server.Listener}, shuffle.ConnContext
	server.StartTLS()
	defer server.Close()

	job := jobdir.NewID(time.Now())
	dir, _ := jobdir.Scratch(root, job)
	output := mapOutput(t, dir, 0, 300_000)
	output.Address = server.Listener.Addr().String()
	read := func(source shuffle.Source) (string, error) {
		p, err := source(t.Context(), output, 0)
		if err != nil {
			return "", err
		}
		defer p.Close()
		body := make([]byte, p.Extents[0].Size+p.Extents[1].Size)
		_, err = io.ReadFull(p, body)
		return string(body), err
	}

	want, err := read(shuffle.Local(dir))
	check(t, err)
	own := shuffle.Remote(as(job), time.Minute)
	for range 5 {
		if got, err := read(own); err != nil || got != want {
			t.Fatalf("got %d bytes, want %d; error %v", len(got), len(want), err)
		}
	}
	if n := connections.Load(); n != 1 {
		t.Errorf("five fetches took %d connections", n)
	}

	for _, run := range []string{jobdir.NewID(time.Now()), "x/../troupe-" + job} {
		if _, err := read(shuffle.Remote(as(run), time.Minute)); err == nil {
			t.Errorf("a task of %s got another job's output", run)
		}
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: as(job)}}
	for _, path := range []string{"..%2f..%2fsecret", "0.0.0.0.0.0.0.-1", "0.0.0.0.0.0.0.1"} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/shuffle/"+path, nil)
		response, err := client.Do(request)
		check(t, err)
		if check(t, response.Body.Close()); response.StatusCode == http.StatusOK {
			t.Errorf("%s was served", path)
		}
	}

	output.Shuffle = 9
	if _, err := read(shuffle.Remote(as(job), 50*time.Millisecond)); err == nil || !strings.Contains(err.Error(), "timeout") {
		t.Errorf("from a server that stalls: %v", err)
	}
}
