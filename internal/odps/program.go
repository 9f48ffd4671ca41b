package odps

import (
	"archive/zip"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/internal/submit"
	"github.com/troupe-mr/troupe/internal/version"
)

const module = "github.com/troupe-mr/troupe"

// A program is a file that is built on Troupe, and has a local path at which it can be run.
type program struct {
	name, path string
	info       *buildinfo.BuildInfo
}

// A search sorts the files of a jar command into programs and the rest.
type search struct {
	scratch string
	// javaJar is the first file that has Java's classes.
	javaJar string
}

// program returns nil for any other file.
func (s *search) program(ctx context.Context, name, location string) (*program, error) {
	file, err := storage.OpenStream(ctx, location)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := buildinfo.Read(file)
	if err != nil || !slices.ContainsFunc(append(info.Deps, &info.Main), func(m *debug.Module) bool { return m.Path == module }) {
		if s.javaJar == "" && holdsClasses(file) {
			s.javaJar = name
		}
		return nil, nil //nolint:nilnil // It is passed over.
	}
	if storage.IsLocal(location) {
		if _, err := exec.LookPath(location); err == nil {
			return &program{name, location, info}, nil
		}
	}
	// A resource, or a file that was saved as a jar, cannot be run where it is.
	dir, err := os.MkdirTemp(s.scratch, "")
	if err != nil {
		return nil, err
	}
	p := &program{name, filepath.Join(dir, filepath.Base(name)), info}
	copied, err := os.OpenFile(p.path, os.O_CREATE|os.O_WRONLY, 0o700) //nolint:gosec // It is a program.
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(copied, file)
	return p, errors.Join(err, copied.Close())
}

func holdsClasses(file *storage.Stream) bool {
	jar, err := zip.NewReader(file, file.Size())
	return err == nil && slices.ContainsFunc(jar.File, func(f *zip.File) bool { return strings.HasSuffix(f.Name, ".class") })
}

// driver returns the first program that runs on this machine.
func (s *search) driver(programs []*program) (*program, error) {
	for _, p := range programs {
		if submit.Platform(p.info) == version.Platform {
			return p, nil
		}
	}
	switch {
	case len(programs) > 0:
		return nil, fmt.Errorf("%s is built for %s; put a build for this machine in -classpath, and keep the nodes' in -resources", programs[0].name, submit.Platform(programs[0].info))
	case s.javaJar != "":
		return nil, fmt.Errorf("%s is a Java jar, and Troupe runs no Java; write the job with the Go package %s/mr and build it with go build -o %[1]s, or run its mapper and reducer as commands with troupe streaming", s.javaJar, module)
	default:
		return nil, errors.New("no program is in -classpath; name an executable whose main calls mr.Main")
	}
}
