package submit

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/troupe-mr/troupe/internal/archive"
	"github.com/troupe-mr/troupe/internal/blob"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/internal/version"
	"github.com/troupe-mr/troupe/messages"
)

// ship stores the resources, and for a cluster the program, and points the plan at the
// copies. An embedded job runs its executable in place, and its copies go with it.
func ship(ctx context.Context, job *jobdir.Job, cluster *messages.ClusterInfo) (err error) {
	dir := storage.Join(job.Dir, "resources")
	if cluster.GetName() != "" {
		dir = blob.Root(cluster.GetHome())
	}
	if program := job.Plan.GetProgram(); cluster.GetName() != "" && !program.GetBuiltin() {
		if err := checkPlatform(program.GetExecutable(), cluster); err != nil {
			return err
		}
		if program.Executable, err = blob.Store(ctx, dir, program.GetExecutable()); err != nil {
			return fmt.Errorf("store the program under the cluster's home: %w; a client needs to write there", err)
		}
	}
	for _, resource := range job.Plan.GetResources() {
		if resource.Path, err = store(ctx, dir, resource); err != nil {
			return fmt.Errorf("resource %s: %w; name a file that can be read, or under jar a resource that is in -resources", resource.GetName(), err)
		}
	}
	return nil
}

func store(ctx context.Context, dir string, resource *messages.Resource) (string, error) {
	if !resource.GetDirectory() {
		return blob.Store(ctx, dir, resource.GetPath())
	}
	packed, err := os.CreateTemp("", "troupe-pack-")
	if err != nil {
		return "", err
	}
	defer os.Remove(packed.Name())
	if err := errors.Join(archive.Pack(ctx, packed, resource.GetPath()), packed.Close()); err != nil {
		return "", err
	}
	return blob.Store(ctx, dir, packed.Name())
}

// Platform returns what a program is built for, as linux/amd64.
func Platform(info *buildinfo.BuildInfo) string {
	built := map[string]string{}
	for _, setting := range info.Settings {
		built[setting.Key] = setting.Value
	}
	return built["GOOS"] + "/" + built["GOARCH"]
}

// RunsHere reports whether a file is a Go program for this machine.
func RunsHere(executable string) bool {
	info, err := buildinfo.ReadFile(executable)
	return err == nil && Platform(info) == version.Platform
}

func checkPlatform(executable string, cluster *messages.ClusterInfo) error {
	info, err := buildinfo.ReadFile(executable)
	if err != nil {
		return fmt.Errorf("%w; --program must name a build of this Go program", err)
	}
	platform := Platform(info)
	for _, node := range cluster.GetNodes() {
		if node.GetPlatform() != platform {
			system, arch := path.Dir(node.GetPlatform()), path.Base(node.GetPlatform())
			build := fmt.Sprint(path.Base(info.Path), "-", system, "-", arch)
			return fmt.Errorf("%s is built for %s, and the node %s runs %s; build it with\n\n  GOOS=%s GOARCH=%s CGO_ENABLED=0 go build -o %s %s\n\nand add --program %s",
				executable, platform, node.GetName(), node.GetPlatform(), system, arch, build, info.Path, build)
		}
	}
	return nil
}
