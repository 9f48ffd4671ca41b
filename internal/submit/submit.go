// Package submit stages a job: all that happens at the client before the JobTracker hears of it.
package submit

import (
	"cmp"
	"context"
	"errors"
	"os"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/internal/commit"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/layout"
	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/messages"
)

// LayOut fixes a job's splits and reducers. A replay's draft says for how many slots.
func LayOut(ctx context.Context, job *jobdir.Job, cluster *messages.ClusterInfo) (*layout.Layout, error) {
	plan := job.Plan
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	replayed := plan.GetDraft()
	slots := cmp.Or(int(replayed.GetSlots()), max(cluster.Slots(), 1))
	plan.Draft = &messages.Draft{Plan: proto.CloneOf(plan), Slots: int32(slots), WorkDir: workDir}
	fixed, err := layout.Fix(ctx, plan, job.Settings, slots)
	if err != nil {
		return nil, err
	}
	plan.Draft.SplitsDigest = fixed.Digest(plan)
	if replayed != nil && replayed.GetSplitsDigest() != plan.GetDraft().GetSplitsDigest() {
		return nil, errors.New("the job's input, or a setting that cuts it, has changed since, so the task would not get the same records; run the job again, if need be with --in-process")
	}
	return fixed, nil
}

// Stage lays a job out, writes its directory and claims its outputs.
// Claims come last, so that the directory always tells what there is to give back.
func Stage(ctx context.Context, job *jobdir.Job, cluster *messages.ClusterInfo) error {
	fixed, err := LayOut(ctx, job, cluster)
	if err != nil {
		return err
	}
	protected := []commit.Protected{{What: "the home", Location: cluster.GetHome()}, {What: "the working directory", Location: job.Plan.GetDraft().GetWorkDir()}}
	for _, resource := range job.Plan.GetResources() {
		if resource.Path, err = storage.Resolve(resource.GetPath()); err != nil {
			return err
		}
		protected = append(protected, commit.Protected{What: "the resource", Location: resource.GetPath(), Read: true})
	}
	for i, p := range protected {
		store, err := storage.For(p.Location)
		if err != nil {
			return err
		}
		if protected[i].Location, err = store.Real(ctx, p.Location); err != nil {
			return err
		}
	}
	for _, place := range fixed.InputPlaces {
		protected = append(protected, commit.Protected{What: "the input", Location: place, Read: true})
	}
	if err := commit.Check(ctx, job.Plan.GetOutputs(), protected); err != nil {
		return err
	}
	if err := ship(ctx, job, cluster); err != nil {
		return err
	}
	if err := job.Write(ctx, fixed.Splits); err != nil {
		return err
	}
	return commit.Claim(ctx, job.Plan)
}
