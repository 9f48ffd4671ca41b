// Package version tells which release of Troupe this program is.
package version

import (
	"runtime"
	"runtime/debug"
)

// Module is Troupe's module path.
const Module = "github.com/troupe-mr/troupe"

// Platform is what this program is built for, as linux/amd64.
const Platform = runtime.GOOS + "/" + runtime.GOARCH

// Unknown is the version of a build that had neither a tag nor a commit to go by.
const Unknown = "(devel)"

// Troupe returns the version that Go has stamped on the program: a tag, or one made from a commit.
func Troupe() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return Unknown
}
