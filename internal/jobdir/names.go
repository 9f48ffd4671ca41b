package jobdir

import (
	"crypto/rand"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/troupe-mr/troupe/internal/storage"
)

// NewID returns a job id. Ids sort by time, and need no coordination to differ.
func NewID(now time.Time) string {
	return "job_" + now.UTC().Format("20060102150405") + "_" + strings.ToLower(rand.Text()[:8])
}

var idPattern = regexp.MustCompile(`^job_\d{14}_[a-z2-7]{8}$`)

// ValidID reports whether NewID could have made an id, which is then safe in a path.
func ValidID(id string) bool { return idPattern.MatchString(id) }

// Root returns the directory that holds the directories of jobs.
func Root(home string) string { return storage.Join(home, "jobs") }

// Dir returns a job's directory.
func Dir(home, job string) string { return storage.Join(Root(home), job) }

// Scratch returns a job's directory in a node's scratch space, and false if that is no job's id.
func Scratch(localDir, job string) (string, bool) {
	return filepath.Join(localDir, "troupe-"+job), ValidID(job)
}

// Profiles returns where the CPU profiles of a job's attempts are in its directory.
func Profiles(dir string) string { return storage.Join(dir, "profiles") }
