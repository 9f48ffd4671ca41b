// Package metrics serves a node's Prometheus metrics, and its Go profiles.
package metrics

import (
	"maps"
	"net/http"
	"net/http/pprof"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/actors/supervise"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/version"
	"github.com/troupe-mr/troupe/messages"
)

// Metrics follows the messages of one node. No label holds a user's text, so the series are few.
type Metrics struct {
	registry *prometheus.Registry
	system   *supervise.System

	attempts, bytes, jobs *prometheus.CounterVec
	attemptSeconds        prometheus.Histogram
	jobSeconds            prometheus.Histogram

	beat    atomic.Pointer[messages.Heartbeat]
	cluster atomic.Pointer[messages.ClusterInfo]
	running atomic.Pointer[messages.JobList]
}

var byteCounters = map[string]counters.Name{
	"read": counters.BytesRead, "spilled": counters.MapMaterializedBytes, "shuffled": counters.ReduceShuffleBytes, "written": counters.BytesWritten,
}

// New returns the metrics of the node that runs in an actor system.
func New(system *supervise.System) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), system: system}
	counter := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vector := promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, value := range values { // a series that starts at zero shows its first rise
			vector.WithLabelValues(value)
		}
		return vector
	}
	histogram := func(name, help string) prometheus.Histogram {
		return promauto.With(m.registry).NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.1, 4, 10)})
	}
	m.attempts = counter("troupe_attempts_total", "Attempts that have ended on this node.", "state", "succeeded", "failed", "killed", "excused")
	m.bytes = counter("troupe_bytes_total", "Bytes of the attempts that have succeeded on this node.", "step", slices.Collect(maps.Keys(byteCounters))...)
	m.jobs = counter("troupe_jobs_total", "Jobs that have ended while this node led.", "state", "succeeded", "failed", "killed")
	m.attemptSeconds = histogram("troupe_attempt_seconds", "How long the attempts took that have succeeded on this node.")
	m.jobSeconds = histogram("troupe_job_seconds", "How long the jobs took that have ended while this node led.")
	m.registry.MustRegister(prometheus.CollectorFunc(m.collect), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Observe takes what the node's JobTracker and TaskTracker show of their work.
func (m *Metrics) Observe(message proto.Message) {
	switch seen := message.(type) {
	case *messages.Heartbeat:
		m.beat.Store(seen)
	case *messages.ClusterInfo:
		m.cluster.Store(seen)
	case *messages.JobList:
		m.running.Store(seen)
	case *messages.JobStatus:
		m.jobs.WithLabelValues(messages.Word(seen.GetState())).Inc()
		m.jobSeconds.Observe(float64(max(seen.GetEndedUnixMs()-seen.GetSubmittedUnixMs(), 0)) / 1000)
	case *messages.AttemptStatus:
		if m.attempts.WithLabelValues(messages.Word(seen.GetState())).Inc(); seen.GetState() != messages.AttemptStatus_STATE_SUCCEEDED {
			return
		}
		m.attemptSeconds.Observe(float64(seen.GetActivity().GetAgeMs()) / 1000)
		for step, name := range byteCounters {
			m.bytes.WithLabelValues(step).Add(float64(max(counters.Find(seen.GetCounters(), name), 0)))
		}
	}
}

func (m *Metrics) collect(out chan<- prometheus.Metric) {
	send := func(kind prometheus.ValueType, name, help string, value int64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, float64(value))
	}
	gauge := func(name, help string, value int64) { send(prometheus.GaugeValue, name, help, value, nil) }
	living, failures := map[supervise.Kind]int64{}, m.system.Failures()
	for _, actor := range m.system.Mortals() {
		living[actor.Kind]++
	}
	for _, kind := range []supervise.Kind{supervise.JobTracker, supervise.Scheduler, supervise.Job, supervise.TaskTracker, supervise.TaskRunner} {
		send(prometheus.CounterValue, "troupe_actor_failures_total", "Actors of this node that have failed or been killed.", int64(failures[kind]), prometheus.Labels{"kind": string(kind)})
	}
	beat := m.beat.Load()
	send(prometheus.GaugeValue, "troupe_build_info", "The node's release.", 1, prometheus.Labels{"version": version.Troupe()})
	gauge("troupe_slots", "Tasks that this node can run at once.", int64(beat.GetSlots()))
	gauge("troupe_slots_busy", "Tasks that this node is running.", int64(beat.GetRunning()))
	gauge("troupe_memory_budget_bytes", "The memory of all of this node's slots.", int64(beat.GetSlots())*beat.GetSlotMemoryBytes())
	gauge("troupe_leader", "1 if this node leads.", living[supervise.JobTracker])

	// A node that does not lead gives zeros, so that a sum over all nodes is the cluster's figure.
	var nodes, benched, jobs, waiting int64
	if living[supervise.JobTracker] > 0 {
		for _, node := range m.cluster.Load().GetNodes() {
			if nodes++; node.GetBenched() != "" {
				benched++
			}
		}
		for _, job := range m.running.Load().GetJobs() {
			jobs++
			for _, stage := range job.GetStages() {
				waiting += int64(max(stage.GetTasks()-stage.GetDone()-stage.GetRunning(), 0))
			}
		}
	}
	gauge("troupe_nodes", "Nodes that this node leads.", nodes)
	gauge("troupe_nodes_benched", "Nodes that this node leads, and gives no work.", benched)
	gauge("troupe_jobs_running", "Jobs that this node leads.", jobs)
	gauge("troupe_tasks_waiting", "Tasks of those jobs that have yet to start.", waiting)
}

// Handler serves /metrics and /debug/pprof/. It leaves out the command line, which may hold a password.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	return mux
}
