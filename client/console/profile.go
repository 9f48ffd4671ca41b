package console

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/cli"
)

// profile takes its file before anything runs. It replaces nothing but an earlier profile, and that only once there is a new one.
func (f *Flags) profile(run func() error) error {
	flags, existed := os.O_WRONLY|os.O_CREATE|os.O_EXCL, client.IsProfile(f.profileFile)
	if existed {
		flags = os.O_WRONLY
	}
	file, err := os.OpenFile(f.profileFile, flags, 0o666)
	if err != nil {
		return cli.Usage(fmt.Errorf("--profile: %w; name an earlier profile, or a new file in a directory that can be written", err))
	}
	defer file.Close()
	f.request.Profile = new(client.Profile)
	if err = run(); f.request.Profile.Empty() && existed {
		return err
	} else if f.request.Profile.Empty() {
		return errors.Join(err, os.Remove(f.profileFile))
	}
	writeErr := cmp.Or(file.Truncate(0), f.request.Profile.Write(file), file.Close())
	if writeErr == nil && !f.Quiet {
		fmt.Fprintln(&stderr, "to see where the time went: go tool pprof -top", f.profileFile)
	}
	return errors.Join(err, writeErr)
}
