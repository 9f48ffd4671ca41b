package client

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/storage"
)

// mergeBatch bounds the profiles that are held before they are merged.
const mergeBatch = 64

// A Profile sums the CPU profiles of the attempts of any number of jobs. The zero value is empty.
type Profile struct {
	mu    sync.Mutex
	parts []*profile.Profile
}

func (p *Profile) collect(ctx context.Context, jobDir string) error {
	dir := jobdir.Profiles(jobDir)
	store, err := storage.For(dir)
	if err != nil {
		return err
	}
	entries, err := storage.ListIfAny(ctx, store, dir)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, entry := range entries {
		if err == nil && entry.Name[0] != '.' {
			err = p.add(ctx, store, storage.Join(dir, entry.Name))
		}
	}
	return err
}

func (p *Profile) add(ctx context.Context, store storage.Store, location string) error {
	data, err := storage.ReadFile(ctx, store, location)
	if err != nil {
		return err
	}
	part, err := profile.ParseData(data)
	if err != nil {
		return fmt.Errorf("%s: %w", location, err)
	}
	if p.parts = append(p.parts, part); len(p.parts) < mergeBatch {
		return nil
	}
	return p.merge()
}

func (p *Profile) merge() error {
	sum, err := profile.Merge(p.parts)
	if err == nil {
		p.parts = []*profile.Profile{sum}
	}
	return err
}

// Empty reports whether no attempt has left a profile.
func (p *Profile) Empty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.parts) == 0
}

// Write writes the sum, for go tool pprof.
func (p *Profile) Write(w io.Writer) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.merge(); err != nil {
		return err
	}
	return p.parts[0].Write(w)
}

// IsProfile reports whether a local file is one that Write could have written.
func IsProfile(path string) bool {
	const mostBytes = 64 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > mostBytes {
		return false
	}
	data, _ := os.ReadFile(path)
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return false
	}
	data, _ = io.ReadAll(io.LimitReader(unzipped, mostBytes))
	parsed, err := profile.ParseUncompressed(data)
	return err == nil && parsed.PeriodType != nil && parsed.PeriodType.Type == "cpu"
}
