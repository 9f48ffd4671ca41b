package ui

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/troupe-mr/troupe/client"
)

const (
	listedJobs = 200
	// The page shows this much of a job's logs.
	maxLogBytes = 2 << 20
)

type api struct {
	client *client.Client

	mu sync.Mutex
	// inspections holds the jobs that have been looked at lately, by the name under which they were asked for.
	inspections map[string]*client.Inspection
}

func newAPI(c *client.Client) *http.ServeMux {
	a, mux := &api{client: c, inspections: map[string]*client.Inspection{}}, http.NewServeMux()
	mux.Handle("GET /api/source", answer(func(*http.Request) (map[string]bool, error) { return map[string]bool{"embedded": c.Embedded()}, nil }))
	mux.Handle("GET /api/jobs", answer(func(r *http.Request) ([]client.Status, error) { return c.Jobs(r.Context(), listedJobs) }))
	mux.Handle("GET /api/jobs/{id}", answer(a.job))
	mux.Handle("GET /api/jobs/{id}/logs", answer(a.logs))
	mux.Handle("GET /api/nodes", answer(func(r *http.Request) ([]client.Node, error) { return c.Nodes(r.Context()) }))
	mux.Handle("GET /api/actors", answer(a.actors))
	return mux
}

func answer[T any](find func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch found, err := find(r); {
		case errors.Is(err, client.ErrNoSuchJob):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusBadGateway)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(found) // the page asks again
		}
	}
}

type actorList struct {
	Actors []client.Actor `json:"actors"`
	// Missing says which nodes have not answered.
	Missing string `json:"missing,omitempty"`
}

func (a *api) actors(r *http.Request) (list actorList, err error) {
	if list.Actors, err = a.client.Actors(r.Context()); err != nil && list.Actors != nil {
		list.Missing, err = err.Error(), nil
	}
	return list, err
}

type processLog struct {
	Process string `json:"process"`
	Text    string `json:"text"`
}

type logList struct {
	Logs []processLog `json:"logs"`
	Cut  bool         `json:"cut"`
}

var errEnough = errors.New("enough of the logs")

func (a *api) logs(r *http.Request) (logList, error) {
	list, room := logList{Logs: []processLog{}}, maxLogBytes
	var text *strings.Builder
	err := a.client.Logs(r.Context(), r.PathValue("id"), func(process string, piece []byte) error {
		if n := len(list.Logs); n == 0 || list.Logs[n-1].Process != process {
			list.Logs, text = append(list.Logs, processLog{Process: process}), new(strings.Builder)
		}
		text.Write(piece[:min(len(piece), room)])
		if list.Logs[len(list.Logs)-1].Text, room = text.String(), room-len(piece); room < 0 {
			return errEnough
		}
		return nil
	})
	if list.Cut = errors.Is(err, errEnough); list.Cut {
		return list, nil
	}
	return list, err
}
