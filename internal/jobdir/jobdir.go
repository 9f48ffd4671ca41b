// Package jobdir keeps what a job is made of in its directory under the home.
//
//	job.plan           the graph of stages
//	job.xml            the properties
//	job.split          the splits, end to end
//	job.splitmetainfo  where each split is in job.split
//	job.buckets.N      the ranges of key by which a large shuffle's maps pack, written once
//	job.outcome        publish or abort, written once
//	job.published      every output has been published
//	job.history        what is shown of the job once it has ended
//	resources/HASH     the files that an embedded job's tasks read
//	logs/              what a cluster job's tasks printed
//	profiles/          the CPU profiles of its attempts, if asked for
package jobdir

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/messages"
)

const (
	version = 1

	planFile      = "job.plan"
	configFile    = "job.xml"
	splitFile     = "job.split"
	splitMetaFile = "job.splitmetainfo"
	outcomeFile   = "job.outcome"
	publishedFile = "job.published"
)

// A Job is the content of a job directory. It does not change once written.
type Job struct {
	Dir        string
	Plan       *messages.Plan
	Properties config.Properties
	Settings   *config.Settings
}

// Write stores the job, with the splits of its map tasks in order of stage and task.
func (j *Job) Write(ctx context.Context, splits []*messages.Split) error {
	store, err := storage.For(j.Dir)
	if err != nil {
		return err
	}
	if err := store.MkdirAll(ctx, j.Dir); err != nil {
		return err
	}
	// Properties and parameters may hold secrets. The nodes and the clients share a user or a group.
	if info, err := os.Stat(j.Dir); err == nil && storage.IsLocal(j.Dir) {
		_ = os.Chmod(j.Dir, info.Mode()&^0o007) // not every shared file system has modes
	}
	var encoded []byte
	meta := &messages.SplitMetaInfo{}
	for _, split := range splits {
		m := &messages.SplitMeta{Offset: int64(len(encoded))}
		if encoded, err = (proto.MarshalOptions{}).MarshalAppend(encoded, split); err != nil {
			return err
		}
		m.Length = int64(len(encoded)) - m.GetOffset()
		for _, section := range split.GetSections() {
			m.InputBytes += section.GetEnd() - section.GetStart()
		}
		meta.Splits = append(meta.Splits, m)
	}
	j.Plan.Version = version

	var writes errgroup.Group // side by side, the syncs cost as one
	for name, marshal := range map[string]func() ([]byte, error){
		planFile:      func() ([]byte, error) { return proto.Marshal(j.Plan) },
		configFile:    j.Properties.Marshal,
		splitFile:     func() ([]byte, error) { return encoded, nil },
		splitMetaFile: func() ([]byte, error) { return proto.Marshal(meta) },
	} {
		writes.Go(func() error {
			data, err := marshal()
			if err != nil {
				return err
			}
			return store.WriteNew(ctx, storage.Join(j.Dir, name), bytes.NewReader(data))
		})
	}
	return writes.Wait()
}

// LoadPlan reads only a job's plan.
func LoadPlan(ctx context.Context, dir string) (*messages.Plan, error) {
	j, plan := &Job{Dir: dir}, &messages.Plan{}
	if err := j.readMessage(ctx, planFile, plan); err != nil {
		return nil, err
	}
	return plan, j.checkVersion(planFile, plan.GetVersion())
}

// Load reads a job directory.
func Load(ctx context.Context, dir string) (*Job, error) {
	plan, err := LoadPlan(ctx, dir)
	if err != nil {
		return nil, err
	}
	j := &Job{Dir: dir, Plan: plan}
	data, err := j.read(ctx, configFile)
	if err != nil {
		return nil, err
	}
	if j.Properties, err = config.Unmarshal(data); err != nil {
		return nil, fmt.Errorf("%s: %w", storage.Join(dir, configFile), err)
	}
	j.Settings, err = j.Properties.Settings()
	return j, err
}

func (j *Job) checkVersion(name string, found uint32) error {
	if found != version {
		return fmt.Errorf("%s has format version %d, and this Troupe reads %d; use one release of Troupe throughout", storage.Join(j.Dir, name), found, version)
	}
	return nil
}

func (j *Job) read(ctx context.Context, name string) ([]byte, error) {
	store, err := storage.For(j.Dir)
	if err != nil {
		return nil, err
	}
	return storage.ReadFile(ctx, store, storage.Join(j.Dir, name))
}

func (j *Job) readMessage(ctx context.Context, name string, m proto.Message) error {
	store, err := storage.For(j.Dir)
	if err != nil {
		return err
	}
	return storage.ReadMessage(ctx, store, storage.Join(j.Dir, name), m)
}

// SplitMetaInfo reads where the splits are.
func (j *Job) SplitMetaInfo(ctx context.Context) (*messages.SplitMetaInfo, error) {
	meta := &messages.SplitMetaInfo{}
	return meta, j.readMessage(ctx, splitMetaFile, meta)
}

// Split reads one split.
func (j *Job) Split(ctx context.Context, meta *messages.SplitMeta) (*messages.Split, error) {
	file, err := storage.Open(ctx, storage.Join(j.Dir, splitFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, meta.GetLength())
	if _, err := io.ReadFull(io.NewSectionReader(file, meta.GetOffset(), meta.GetLength()), data); err != nil {
		return nil, fmt.Errorf("read %s: %w", storage.Join(j.Dir, splitFile), err)
	}
	split := &messages.Split{}
	return split, proto.Unmarshal(data, split)
}

// Remove deletes a job's directory. The plan goes first: without it, what a crash
// leaves here cannot be taken for a job that has no outcome.
func Remove(ctx context.Context, dir string) error {
	store, err := storage.For(dir)
	if err != nil {
		return err
	}
	if err := store.RemoveAll(ctx, storage.Join(dir, planFile)); err != nil {
		return err
	}
	return store.RemoveAll(ctx, dir)
}
