package history_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/troupe-mr/troupe/internal/history"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/leftovers"
	"github.com/troupe-mr/troupe/messages"
)

func job(at time.Time, state messages.JobStatus_State) history.Job {
	status := &messages.JobStatus{Job: jobdir.NewID(at), State: state, SubmittedUnixMs: at.UnixMilli()}
	return history.Of(&jobdir.Job{Plan: &messages.Plan{}}, status, []*messages.AttemptRecord{{State: messages.AttemptStatus_STATE_RUNNING, Span: &messages.Span{}}})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAShelfKeepsTheLatestAndTheRunning(t *testing.T) {
	home, start := t.TempDir(), time.Now()
	shelf, running := history.NewShelf(home), job(start, messages.JobStatus_STATE_RUNNING)
	hold, err := leftovers.Take(home, running.GetStatus().GetJob(), "")
	must(t, err)
	must(t, shelf.Put(t.Context(), running))
	for i := range history.Kept + 5 {
		must(t, shelf.Put(t.Context(), job(start.Add(time.Duration(i+1)*time.Second), messages.JobStatus_STATE_SUCCEEDED)))
	}
	jobs, err := shelf.Recent(t.Context(), 1000)
	if must(t, err); len(jobs) != history.Kept+1 || jobs[0].GetJob() != running.GetStatus().GetJob() || jobs[1].GetSubmittedUnixMs() != start.UnixMilli()+6000 {
		t.Errorf("got %d jobs, from %v", len(jobs), jobs[:2])
	}
	if jobs, _ = shelf.Recent(t.Context(), 0); len(jobs) != 1 {
		t.Errorf("got %v", jobs)
	}

	must(t, hold.Remove(t.Context()))
	got, err := shelf.Read(t.Context(), running.GetStatus().GetJob(), true)
	if must(t, err); got.GetStatus().GetState() != messages.JobStatus_STATE_KILLED || got.Attempts[0].GetState() != messages.AttemptStatus_STATE_KILLED {
		t.Errorf("a job whose program has gone is %v", got)
	}
}

func TestADamagedOrLaterFileIsRefused(t *testing.T) {
	dir, later := t.TempDir(), job(time.Now(), messages.JobStatus_STATE_SUCCEEDED)
	must(t, later.Write(t.Context(), dir))
	file := filepath.Join(dir, "job.history")
	whole, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(file, whole[:len(whole)-1], 0o600))
	if _, err := history.Read(t.Context(), dir, true); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Error(err)
	}
	dir, later.Version = t.TempDir(), 2
	must(t, later.Write(t.Context(), dir))
	if _, err := history.Read(t.Context(), dir, true); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Error(err)
	}
}
