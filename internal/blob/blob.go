// Package blob ships programs and resources once, by the hash of their content, and caches them on nodes.
package blob

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/troupe-mr/troupe/internal/storage"
)

// Root returns where a home keeps the blobs of cluster jobs.
func Root(home string) string { return storage.Join(home, "blobs") }

// Store copies a file into dir under its hash, unless it is there, and returns that location.
func Store(ctx context.Context, dir, source string) (stored string, err error) {
	store, err := storage.For(dir)
	if err != nil {
		return "", err
	}
	file, err := storage.OpenStream(ctx, source)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum, err := copyAndHash(io.Discard, file)
	if err != nil {
		return "", err
	}
	stored = storage.Join(dir, sum)
	if there, err := storage.Exists(ctx, store, stored); there || err != nil {
		return stored, err
	}
	if err := store.MkdirAll(ctx, dir); err != nil {
		return "", err
	}
	if err := storage.UnlessExists(store.WriteNew(ctx, stored, io.NewSectionReader(file, 0, file.Size()))); err != nil {
		return "", err
	}
	return stored, nil
}

func copyAndHash(w io.Writer, r io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.CopyBuffer(io.MultiWriter(hash, w), r, make([]byte, 256<<10))
	return hex.EncodeToString(hash.Sum(nil)), err
}

// Cache returns the path of an executable local copy of a blob, fetching and checking it the first time.
func Cache(ctx context.Context, cacheDir, stored string) (local string, err error) {
	local = filepath.Join(cacheDir, path.Base(stored))
	if os.Chtimes(local, time.Time{}, time.Now()) == nil { // Expire goes by the last use
		return local, nil
	}
	source, err := storage.OpenStream(ctx, stored)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w; the home must be storage that every node sees", err)
	} else if err != nil {
		return "", err
	}
	defer source.Close()
	file, err := os.CreateTemp(cacheDir, "fetching-")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	sum, err := copyAndHash(file, source)
	if err := errors.Join(err, file.Chmod(0o700), file.Close()); err != nil {
		return "", err
	}
	if sum != path.Base(stored) {
		return "", fmt.Errorf("%s does not match its hash; remove it, and submit the job again", stored)
	}
	return local, os.Rename(file.Name(), local)
}

// Expire removes the blobs in dir that were last written or cached before a time, but for those in keep.
func Expire(ctx context.Context, dir string, before time.Time, keep map[string]bool) error {
	store, err := storage.For(dir)
	if err != nil {
		return err
	}
	entries, err := storage.ListIfAny(ctx, store, dir)
	for _, entry := range entries {
		if entry.Modified.Before(before) && !keep[entry.Name] {
			err = errors.Join(err, store.RemoveAll(ctx, storage.Join(dir, entry.Name)))
		}
	}
	return err
}
