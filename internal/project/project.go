// Package project writes a new Go module with a job and its test: troupe new.
package project

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/troupe-mr/troupe/internal/version"
)

// The template is a package of this module, so that it is built, tested and linted with it.
//
//go:embed template/*.go
var template embed.FS

// A Project describes the module to write.
type Project struct {
	Dir string
	// Module is its path. The default is the directory's name.
	Module string
	// Checkout is a copy of Troupe's source to build against. The default is the one that
	// this program was built from, if that is still there, and otherwise this program's release.
	Checkout string
}

// Create writes the module, and has Go resolve its dependencies. After an error nothing of it is left.
func (p *Project) Create(ctx context.Context) (err error) {
	if p.Dir, err = filepath.Abs(p.Dir); err != nil {
		return err
	}
	if p.Module = cmp.Or(p.Module, filepath.Base(p.Dir)); module.CheckImportPath(p.Module) != nil || isReserved(ctx, p.Module) {
		return fmt.Errorf("%q cannot name a Go module; give one with --module, such as example.com/jobs", p.Module)
	}
	entries, err := os.ReadDir(p.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; name a new directory", err)
	}
	existed := err == nil
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			return fmt.Errorf("%s already holds %s; name a new or empty directory", p.Dir, entry.Name())
		}
	}
	files, err := p.files()
	if err != nil {
		return err
	}
	if err = p.write(ctx, files); err != nil {
		for name := range files {
			_ = os.Remove(filepath.Join(p.Dir, name)) // it may not have been written
		}
		if !existed {
			_ = os.Remove(p.Dir)
		}
	}
	return err
}

// isReserved reports whether Go would take the name for one of its own packages or patterns.
func isReserved(ctx context.Context, name string) bool {
	list := exec.CommandContext(ctx, "go", "list", "std")
	list.Dir = os.TempDir()
	standard, _ := list.Output() // without Go, the next step says so
	return slices.Contains(strings.Fields("all cmd go main std tool toolchain work "+string(standard)), name)
}

func (p *Project) files() (map[string][]byte, error) {
	files := map[string][]byte{"go.sum": nil}
	for _, name := range []string{"main.go", "main_test.go"} {
		files[name], _ = template.ReadFile("template/" + name) // it is embedded
	}
	if _, source, _, _ := runtime.Caller(0); p.Checkout == "" && filepath.IsAbs(source) && !strings.Contains(source, "@") {
		if root := filepath.Join(source, "../../.."); isCheckout(root) {
			p.Checkout = root
		}
	}
	release, replacement := strings.TrimSuffix(version.Troupe(), "+dirty"), ""
	switch {
	case p.Checkout != "" && !isCheckout(p.Checkout):
		return nil, fmt.Errorf("--checkout %s has no go.mod of %s; name the top of a copy of Troupe's source", p.Checkout, version.Module)
	case p.Checkout != "":
		p.Checkout, _ = filepath.Abs(p.Checkout) // Create has found the working directory
		release, replacement = "v0.0.0", fmt.Sprintf("\nreplace %s => %s\n", version.Module, modfile.AutoQuote(p.Checkout))
		files["go.sum"], _ = os.ReadFile(filepath.Join(p.Checkout, "go.sum")) // it only spares lookups
	case release == version.Unknown:
		return nil, errors.New("this build of troupe has no version to depend on; name a copy of Troupe's source with --checkout")
	}
	files["go.mod"] = fmt.Appendf(nil, "module %s\n\ngo 1.26\n\nrequire %s %s\n%s", modfile.AutoQuote(p.Module), version.Module, release, replacement)
	return files, nil
}

func isCheckout(dir string) bool {
	content, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
	return modfile.ModulePath(content) == version.Module
}

func (p *Project) write(ctx context.Context, files map[string][]byte) error {
	if err := os.MkdirAll(p.Dir, 0o777); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(p.Dir, name), content, 0o666); err != nil {
			return err
		}
	}
	tidy := exec.CommandContext(ctx, "go", "mod", "tidy")
	tidy.Dir = p.Dir
	switch out, err := tidy.CombinedOutput(); {
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("a Go job needs Go; install it from https://go.dev/dl, or write scripts for troupe streaming")
	case err != nil:
		return fmt.Errorf("go mod tidy could not fetch the dependencies: %w\n%scheck the network and GOPROXY, or name a copy of Troupe's source with --checkout", err, out)
	}
	return nil
}
