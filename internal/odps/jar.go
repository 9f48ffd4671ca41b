package odps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/troupe-mr/troupe/client/console"
	"github.com/troupe-mr/troupe/internal/cli"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/input"
	"github.com/troupe-mr/troupe/internal/storage"
	"github.com/troupe-mr/troupe/internal/warehouse"
)

// JarFlags are the options of jar, and those of every job.
type JarFlags struct {
	*console.Flags
	classPath, resources []string
}

var ownOptions = []string{"classpath", "cp", "resources", "libjars", "define", "conf", "jvm", "execute", "project"}

// NewJarFlags returns the options at their defaults.
func NewJarFlags() *JarFlags {
	f := new(JarFlags)
	f.Flags = console.NewFlags("troupe jar", func(s *pflag.FlagSet) {
		list := func(name string, to *[]string, usage string) {
			s.Func(name, usage, func(value string) error { *to = append(*to, value); return nil })
		}
		list("classpath", &f.classPath, "local `files`, with commas, colons or semicolons between; the first program runs the driver")
		list("cp", &f.classPath, "the same `files`")
		list("resources", &f.resources, "`names` of the resources that tasks may read; a program among them runs the tasks")
		list("libjars", &f.resources, "more such `names`")
		s.SetInterspersed(false)
	})
	return f
}

// Forwarded returns the options that were given, as a program takes them. Properties go by another way.
func Forwarded(flags *pflag.FlagSet) (line []string) {
	flags.Visit(func(f *pflag.Flag) {
		if !slices.Contains(ownOptions, f.Name) {
			line = append(line, "--"+f.Name+"="+f.Value.String())
		}
	})
	return line
}

// Parse returns the class and its arguments, which may look like options.
func (f *JarFlags) Parse(line []string) ([]string, error) {
	// The JVM's options mean nothing here, but are parsed, so that only those before the class are dropped.
	f.Set.StringP("jvm", "X", "", "")
	f.Set.Lookup("jvm").Hidden = true
	rest, err := f.Flags.Parse(line)
	if err == nil && len(rest) == 0 && !f.Help {
		err = cli.Usage(errors.New("name a class, after the options; see troupe jar --help"))
	}
	return line[len(line)-len(rest):], err
}

// Jar runs a jar statement.
func (s *Shell) Jar(ctx context.Context, line []string) error {
	f := NewJarFlags()
	rest, err := f.Parse(line)
	if err != nil || len(rest) == 0 {
		return cmp.Or(err, errors.New("see troupe jar --help"))
	}
	return s.RunJar(ctx, f, rest[0], rest[1:])
}

// RunJar runs a class of the program in the class path.
func (s *Shell) RunJar(ctx context.Context, f *JarFlags, class string, args []string) error {
	w, err := s.warehouse(ctx)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "troupe-jar-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	found := &search{scratch: scratch}
	local, err := classPathPrograms(ctx, found, f.classPath)
	if err != nil {
		return err
	}
	shipped, resources, err := resourcePrograms(ctx, found, w, f.resources)
	if err != nil {
		return err
	}
	driver, err := found.driver(slices.Concat(local, shipped))
	if err != nil {
		return err
	}
	line, err := s.propertyOptions(f, config.Properties{config.Warehouse: w.Root(), config.Project: w.Project, config.BareTables: "true", config.Resources: strings.Join(resources, ",")})
	if err != nil {
		return err
	}
	if len(shipped) > 0 {
		line = append(line, "--program", shipped[max(slices.IndexFunc(shipped, func(p *program) bool { return p.info.Path == driver.info.Path }), 0)].path)
	}
	cmd := exec.CommandContext(ctx, driver.path, slices.Concat(line, s.Forwarded, Forwarded(f.Set), []string{"--class", class, "--"}, args)...)
	// The program has a process group of its own, so that it gets one interrupt and not two, and can clear up.
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr, cmd.Cancel = s.Out, os.Stderr, &syscall.SysProcAttr{Setpgid: true}, func() error { return cmd.Process.Signal(os.Interrupt) }
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s of %s was interrupted", class, driver.name)
	default:
		return fmt.Errorf("%s of %s has failed: %w", class, driver.name, err)
	}
}

func classPathPrograms(ctx context.Context, found *search, lists []string) (programs []*program, err error) {
	for _, entry := range strings.FieldsFunc(localPath(strings.Join(lists, ",")), func(r rune) bool { return strings.ContainsRune(",:;", r) }) {
		files := []string{entry}
		if strings.HasSuffix(entry, "*") {
			files, _ = filepath.Glob(entry) // a bad pattern matches nothing
		}
		for _, file := range files {
			info, err := os.Stat(file)
			if err != nil {
				return nil, fmt.Errorf("-classpath: %w; correct the path", err)
			} else if !info.Mode().IsRegular() {
				continue
			}
			location, err := storage.Resolve(file)
			if err != nil {
				return nil, err
			}
			if p, err := found.program(ctx, file, location); err != nil {
				return nil, err
			} else if p != nil {
				programs = append(programs, p)
			}
		}
	}
	return programs, nil
}

// resourcePrograms also returns the names of the resources that are not programs.
func resourcePrograms(ctx context.Context, found *search, w *warehouse.Warehouse, lists []string) (programs []*program, others []string, err error) {
	for _, name := range input.SplitList(strings.Join(lists, ",")) {
		r := new(warehouse.Resource)
		if file, ok := strings.CutPrefix(name, "file:"); ok {
			r.Location, err = storage.Resolve(localPath(file))
			name = "file:" + r.Location
		} else {
			r, err = w.Resource(ctx, name)
		}
		var p *program
		if err == nil && r.Kind != warehouse.TableRef {
			p, err = found.program(ctx, name, r.Location)
		}
		switch {
		case err != nil:
			return nil, nil, fmt.Errorf("-resources: %w", err)
		case p != nil:
			programs = append(programs, p)
		case !slices.Contains(others, name):
			others = append(others, name)
		}
	}
	return programs, others, nil
}

// odpsSettings gives, for each of MaxCompute's, Troupe's setting and what goes after its number.
var odpsSettings = map[string][2]string{
	"odps.stage.reducer.num":       {config.Reduces, ""},
	"odps.stage.mapper.split.size": {config.MaxSplitSize, "M"},
	"odps.function.timeout":        {config.TaskTimeout, "000"},
}

func (s *Shell) propertyOptions(f *JarFlags, fixed config.Properties) (line []string, err error) {
	files := slices.Concat(s.Options.ConfFiles, f.Options.ConfFiles)
	for i := range files {
		files[i] = localPath(files[i])
		line = append(line, "--conf", files[i])
	}
	given := config.Properties{}
	maps.Copy(given, s.Options.Properties)
	maps.Copy(given, f.Options.Properties)
	all, err := config.Load(files, given)
	if err != nil {
		return nil, err
	}
	for theirs, ours := range odpsSettings {
		// Zero reducers is a map-only job there, and here a plan without a shuffle.
		if value, _ := all.Get(theirs); value != "" && value != "0" && value != "-1" && all[ours[0]] == "" {
			given.Set(ours[0], value+ours[1])
		}
	}
	maps.Copy(given, fixed)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		line = append(line, "-D", name+"="+given[name])
	}
	return line, nil
}
