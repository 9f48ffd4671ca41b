package jobdir

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/troupe-mr/troupe/internal/storage"
)

// storeResources copies each resource into the job's directory and points the plan at
// the copy, so that every task sees the same content.
func (j *Job) storeResources(ctx context.Context) error {
	for _, resource := range j.Plan.GetResources() {
		stored, err := StoreByHash(ctx, storage.Join(j.Dir, "resources"), resource.GetPath())
		if err != nil {
			return fmt.Errorf("resource %s: %w; name a file that can be read", resource.GetName(), err)
		}
		resource.Path = stored
	}
	return nil
}

// StoreByHash copies a file into dir under the hash of its content, unless it is there.
func StoreByHash(ctx context.Context, dir, source string) (stored string, err error) {
	store, err := storage.For(dir)
	if err != nil {
		return "", err
	}
	file, err := storage.OpenStream(ctx, source)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	stored = storage.Join(dir, hex.EncodeToString(hash.Sum(nil)))
	if _, err := store.Stat(ctx, stored); err == nil {
		return stored, nil
	}
	if err := store.MkdirAll(ctx, dir); err != nil {
		return "", err
	}
	return stored, storage.WriteFile(ctx, store, stored, io.NewSectionReader(file, 0, file.Size()))
}
