package task

import (
	"bytes"
	"runtime/pprof"

	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/storage"
)

// startProfile leaves out an attempt that shares its process with one that is being profiled.
func (a *Attempt) startProfile() {
	if profile := new(bytes.Buffer); a.Job.Settings.Profile && pprof.StartCPUProfile(profile) == nil {
		a.profile = profile
	}
}

func (a *Attempt) storeProfile() error {
	if a.profile == nil {
		return nil
	}
	pprof.StopCPUProfile()
	dir := jobdir.Profiles(a.Job.Dir)
	store, err := storage.For(dir)
	if err != nil {
		return err
	}
	if err := store.MkdirAll(a.ctx, dir); err != nil {
		return err
	}
	return store.WriteNew(a.ctx, storage.Join(dir, a.ID.Name()), bytes.NewReader(a.profile.Bytes()))
}
