package jobdir

import (
	"crypto/rand"
	"fmt"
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

var (
	idPattern  = regexp.MustCompile(`^job_\d{14}_[a-z2-7]{8}$`)
	runPattern = regexp.MustCompile(`^job_\d{14}_[a-z2-7]{8}(\.e\d+r\d+)?$`)
)

// ValidID reports whether NewID could have made an id, which is then safe in a path.
func ValidID(id string) bool { return idPattern.MatchString(id) }

// A Run is one go at a job: under the leader of an epoch, after some restarts there.
// An embedded job has only the zero Run.
type Run struct{ Epoch, Restart int32 }

// Name returns the name of this run of a job.
func (r Run) Name(job string) string {
	if r == (Run{}) {
		return job
	}
	return fmt.Sprintf("%s.e%dr%d", job, r.Epoch, r.Restart)
}

// Root returns the directory that holds the directories of jobs.
func Root(home string) string { return storage.Join(home, "jobs") }

// Dir returns a job's directory.
func Dir(home, job string) string { return storage.Join(Root(home), job) }

// Scratch returns a run's directory in a node's scratch space, and false if that is no run's name.
func Scratch(localDir, run string) (string, bool) {
	return filepath.Join(localDir, "troupe-"+run), runPattern.MatchString(run)
}
