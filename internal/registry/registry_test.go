package registry_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/registry"
	"github.com/troupe-mr/troupe/messages"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, home string) *registry.Registry {
	t.Helper()
	r, err := registry.Open(home, "test")
	check(t, errors.Join(err, r.Prepare(t.Context())))
	return r
}

func TestALaterEpochFencesTheOneBefore(t *testing.T) {
	r := open(t, t.TempDir())
	for want := int32(1); want <= 11; want++ {
		epoch, err := r.BeginEpoch(t.Context(), "leader")
		own, ownErr := r.Fenced(t.Context(), epoch)
		before, beforeErr := r.Fenced(t.Context(), epoch-1)
		if check(t, errors.Join(err, ownErr, beforeErr)); epoch != want || own || !before {
			t.Fatalf("epoch %d: fenced %v, and the one before %v", epoch, own, before)
		}
	}
}

func TestExpiryTakesAForgottenJobButNotAQueuedOneOrAnotherClusters(t *testing.T) {
	home, outputs, long := t.TempDir(), t.TempDir(), time.Now().Add(-100*time.Hour)
	r := open(t, home)
	stage := func(cluster, out string) *messages.Plan {
		plan := &messages.Plan{Job: jobdir.NewID(long), Cluster: cluster, SubmittedUnixMs: long.UnixMilli(), Outputs: []*messages.Output{{Path: filepath.Join(outputs, out)}}}
		check(t, (&jobdir.Job{Dir: jobdir.Dir(home, plan.GetJob()), Plan: plan}).Write(t.Context(), nil))
		check(t, commit.Claim(t.Context(), plan))
		return plan
	}
	forgotten := stage("test", "forgotten")
	_, err := r.TakeKey(t.Context(), "key", forgotten)
	check(t, errors.Join(err, r.Enqueue(t.Context(), stage("test", "queued").GetJob())))
	stage("other", "foreign")

	check(t, r.Expire(t.Context(), time.Now().Add(time.Minute)))
	claims, err := os.ReadDir(outputs)
	holder, keyErr := r.JobWithKey(t.Context(), "key", forgotten)
	check(t, errors.Join(err, keyErr))
	if len(claims) != 2 || slices.ContainsFunc(claims, func(e os.DirEntry) bool { return e.Name() == ".forgotten.troupe" }) || holder != "" {
		t.Errorf("the claims are %v, and the key is held by %q", claims, holder)
	}
}
