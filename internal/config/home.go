package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/troupe-mr/troupe/internal/storage"
)

// DefaultHome returns ~/.troupe.
func DefaultHome() (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".troupe"), err
}

// Home returns the location of the home: the one given, or $TROUPE_HOME, or the default.
func Home(given string) (home string, err error) {
	if home = cmp.Or(given, os.Getenv("TROUPE_HOME")); home == "" {
		if home, err = DefaultHome(); err != nil {
			return "", fmt.Errorf("%w; name a directory for jobs with --home or TROUPE_HOME", err)
		}
	}
	return storage.Resolve(home)
}

// LocalHome returns where embedded jobs keep their locks and histories: the home, or if that is on other storage, the default one.
func LocalHome(home string) (string, error) {
	if storage.IsLocal(home) {
		return home, nil
	}
	return DefaultHome()
}
