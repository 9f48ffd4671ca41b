package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/messages"
)

// A Protected place is one that no output may be or hold.
type Protected struct {
	What, Location string
	// Read says that the job only reads it, and so may replace it if it is a table.
	Read bool
}

// Check resolves the paths of a job's outputs, and refuses those that would destroy something.
func Check(ctx context.Context, outputs []*messages.Output, protected []Protected) error {
	for i, output := range outputs {
		location, err := storage.Resolve(output.GetPath())
		if err != nil {
			return fmt.Errorf("output: %w", err)
		}
		store, err := storage.For(location)
		if err != nil {
			return err
		}
		if output.Path, err = store.Real(ctx, location); err != nil {
			return fmt.Errorf("output %w", err)
		}
		for _, p := range protected {
			if storage.Holds(output.GetPath(), p.Location) && (!p.Read || !output.GetTable()) {
				return fmt.Errorf("output %s is or holds %s %s; choose another path", location, p.What, p.Location)
			}
		}
		for _, other := range outputs[:i] {
			if storage.Holds(output.GetPath(), other.GetPath()) || storage.Holds(other.GetPath(), output.GetPath()) {
				return fmt.Errorf("outputs %s and %s overlap; give each its own directory, or join their data with Union", other.GetPath(), output.GetPath())
			}
		}
		if _, err := checkReplaceable(ctx, store, output); err != nil {
			return err
		}
	}
	return nil
}

// checkReplaceable reports whether the output exists, and fails if it may not be replaced.
func checkReplaceable(ctx context.Context, store storage.Store, output *messages.Output) (exists bool, err error) {
	path := output.GetPath()
	info, err := store.Stat(ctx, path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("output: %w", err)
	case !info.Dir:
		return true, fmt.Errorf("output %s %w, and is not a directory; choose another path", path, ErrExists)
	case !output.GetOverwrite():
		return true, fmt.Errorf("output %s %w; choose another path, or pass --overwrite to replace an earlier job's output", path, ErrExists)
	}
	if parent, err := store.Stat(ctx, storage.Parent(path)); err == nil && parent.Volume != info.Volume {
		return true, fmt.Errorf("output %s %w, and is a mount point, which cannot be replaced; name a directory inside it", path, ErrExists)
	}
	if output.GetTable() {
		return true, nil
	}
	entries, err := store.List(ctx, path)
	if err != nil {
		return true, fmt.Errorf("output: %w", err)
	}
	finished := slices.ContainsFunc(entries, func(e storage.Info) bool { return e.Name == successFile })
	for _, entry := range entries {
		if !finished || !writtenByJob(entry) {
			return true, fmt.Errorf("output %s %w, and is not just an earlier job's output: it holds %s; --overwrite does not destroy that, so move it or choose another path",
				path, ErrExists, entry.Name)
		}
	}
	return true, nil
}

var partName = regexp.MustCompile(`^part-([mr]-)?\d{5,}(\..*)?$`)

// writtenByJob also takes the checksum files of Hadoop, and what macOS leaves where it looks.
func writtenByJob(entry storage.Info) bool {
	name := entry.Name
	if checked, ok := strings.CutSuffix(name, ".crc"); ok {
		name = strings.TrimPrefix(checked, ".")
	}
	return !entry.Dir && (partName.MatchString(name) || name == successFile || name == ".DS_Store")
}

// replaced reports whether a file of an old output goes when the new one comes.
func replaced(output *messages.Output, entry storage.Info) bool {
	return writtenByJob(entry) || output.GetTable() && entry.Name != SchemaFile && entry.Name != storage.CommittingFile
}
