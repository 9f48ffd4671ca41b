package input

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/troupe-mr/troupe/internal/storage"
)

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, `*?[{\`) }

// A glob is matched against what lies below its base, the part before the first wildcard.
type glob struct {
	store   storage.Store
	base    string
	pattern string
	parts   []string // of pattern, between its slashes
	// dirsOnly says that the pattern ends with a slash.
	dirsOnly bool
	matches  int
}

func (l *lister) addGlob(ctx context.Context, store storage.Store, pattern string) error {
	base, rest := doublestar.SplitPattern(strings.TrimSuffix(pattern, "/"))
	if !doublestar.ValidatePattern(rest) {
		return fmt.Errorf(`input %s does not exist, and is not a valid glob; close its brackets and braces, or escape them with \`, pattern)
	}
	base, err := storage.Resolve(base)
	if err != nil {
		return err
	}
	g := glob{store: store, base: base, pattern: rest, parts: strings.Split(rest, "/"), dirsOnly: strings.HasSuffix(pattern, "/")}
	if err := l.walk(ctx, &g, ""); err != nil {
		return err
	}
	if g.matches == 0 {
		return fmt.Errorf("input %s matches nothing: %w; check the pattern (names that start with _ or . are skipped)", pattern, fs.ErrNotExist)
	}
	return nil
}

// walk does not look below a match, so no file is taken twice.
func (l *lister) walk(ctx context.Context, g *glob, dir string) error {
	entries, err := list(ctx, g.store, storage.Join(g.base, dir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		switch {
		case hidden(entry.Name) && !slices.Contains(g.parts, entry.Name):
			continue
		case (entry.Dir || !g.dirsOnly) && doublestar.MatchUnvalidated(g.pattern, name):
			g.matches++
			err = l.add(ctx, g.store, storage.Join(g.base, name), entry, nil)
		case entry.Dir && g.mayMatchBelow(name, entry.Link):
			err = l.walk(ctx, g, name)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (g *glob) mayMatchBelow(dir string, link bool) bool {
	names := strings.Split(dir, "/")
	for i, name := range names {
		switch {
		case i < len(g.parts) && g.parts[i] == "**":
			return !link // as in a shell, where this keeps it out of cycles
		case i >= len(g.parts)-1:
			return false
		case !doublestar.ValidatePattern(g.parts[i]): // braces that span a slash
			return len(names) < len(g.parts)
		case !doublestar.MatchUnvalidated(g.parts[i], name):
			return false
		}
	}
	return true
}
