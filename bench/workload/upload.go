package workload

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/troupe-mr/troupe/internal/storage"
)

// Upload copies an input to another storage.
func Upload(ctx context.Context, dir, to string) error {
	store, err := storage.For(to)
	if err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return errors.Join(err, store.MkdirAll(ctx, storage.Join(to, name)))
		}
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer file.Close()
		return store.WriteNew(ctx, storage.Join(to, name), file)
	})
}
