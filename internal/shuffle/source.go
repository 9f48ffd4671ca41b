// Package shuffle is the reduce side of a shuffle: it fetches map outputs and merges them.
package shuffle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/troupe-mr/troupe/internal/run"
	"github.com/troupe-mr/troupe/messages"
)

// Dir returns where a shuffle's files are in a job's scratch directory.
func Dir(localDir string, shuffle int32) string {
	return filepath.Join(localDir, fmt.Sprint("shuffle-", shuffle))
}

// Path returns where a map output is in a job's scratch directory.
func Path(localDir string, output *messages.MapOutput) string {
	return filepath.Join(Dir(localDir, output.GetShuffle()), fmt.Sprint(output.GetAttempt().Name(), ".", output.GetSink()))
}

// A Partition is one reducer's part of one map output.
type Partition struct {
	// Extents describes its segments that hold records, in the order of their runs.
	Extents []run.Extent
	// Body yields their bytes, end to end.
	io.Reader
	io.Closer
	// Place names the map output. If InPlace is set, it is a file on this node.
	Place   string
	InPlace bool
}

// A Source opens a partition of a map output, wherever that is.
type Source func(ctx context.Context, output *messages.MapOutput, partition int) (*Partition, error)

// Local is the Source of the map outputs in a job's scratch directory.
func Local(localDir string) Source {
	return func(_ context.Context, output *messages.MapOutput, partition int) (*Partition, error) {
		file, err := os.Open(Path(localDir, output))
		if err != nil {
			return nil, err
		}
		extents, err := readIndex(file, partition)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("read %s: %w", file.Name(), err), file.Close())
		}
		bodies := make([]io.Reader, len(extents))
		for i, e := range extents {
			bodies[i] = io.NewSectionReader(file, e.Offset, e.Size)
		}
		return &Partition{Extents: extents, Reader: io.MultiReader(bodies...), Closer: file, Place: file.Name(), InPlace: true}, nil
	}
}

func readIndex(file *os.File, partition int) ([]run.Extent, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	extents, err := run.ReadIndex(file, info.Size(), partition)
	return slices.DeleteFunc(extents, func(e run.Extent) bool { return e.Records == 0 }), err
}
