// Package console runs jobs for a person at a terminal: the options of a job's command
// line, and what is printed while it runs.
package console

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/rs/zerolog"
	"github.com/spf13/pflag"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/cli"
)

// Flags are the options of every command that runs jobs.
type Flags struct {
	Help bool

	set                  *pflag.FlagSet
	options              client.Options
	request              client.Request
	json, quiet, verbose bool
}

// NewFlags returns the options at their defaults.
func NewFlags(program string) *Flags {
	f := &Flags{set: pflag.NewFlagSet(program, pflag.ContinueOnError), options: client.Options{Properties: map[string]string{}}}
	s, o := f.set, &f.options
	s.SetOutput(io.Discard)
	s.SortFlags = false
	s.IntVar(&f.request.Reducers, "reducers", 0, "reduce tasks of each shuffle (default: by the size of the input)")
	s.BoolVar(&f.request.Overwrite, "overwrite", false, "replace an earlier job's output, once this job has succeeded")
	s.VarP(cli.Properties(o.Properties), "define", "D", "set a property")
	s.StringArrayVar(&o.ConfFiles, "conf", nil, "read properties from a Hadoop XML `file`")
	s.IntVar(&o.Slots, "slots", 0, "tasks that run at once (default: the cores)")
	s.Var((*cli.Size)(&o.MemoryBytes), "memory", "memory of all slots together, as 512M (default: half the machine's)")
	s.StringVar(&o.LocalDir, "dir", "", "`directory` for scratch files (default: $TMPDIR)")
	s.StringVar(&o.Home, "home", "", "`directory` for jobs (default: $TROUPE_HOME, or ~/.troupe)")
	s.BoolVar(&o.InProcess, "in-process", false, "run tasks inside this process, for a debugger")
	s.BoolVar(&f.json, "json", false, "print each job's result as a line of JSON")
	s.BoolVarP(&f.quiet, "quiet", "q", false, "print only warnings and errors")
	s.BoolVarP(&f.verbose, "verbose", "v", false, "print every counter")
	s.BoolVarP(&f.Help, "help", "h", false, "print this help")
	return f
}

// Parse takes the options out of a command line, wherever they stand, and returns the rest.
func (f *Flags) Parse(line []string) ([]string, error) {
	err := f.set.Parse(cli.Respell(f.set, line))
	if err == nil && f.set.Changed("reducers") && f.request.Reducers < 1 {
		err = errors.New("--reducers must be 1 or more")
	}
	if err != nil {
		return nil, cli.Usage(fmt.Errorf("%w; see --help", err))
	}
	return f.set.Args(), nil
}

// Usage describes the options.
func (f *Flags) Usage() string { return f.set.FlagUsages() }

// WithClient opens the client that the options describe, for the length of use.
func (f *Flags) WithClient(ctx context.Context, use func(*client.Client) error) (err error) {
	f.options.Log = cli.Logger(zerolog.WarnLevel)
	c, err := client.Open(ctx, f.options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	return use(c)
}
