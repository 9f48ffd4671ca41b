// Package console runs jobs for a person at a terminal: the options of a job's command
// line, and what is printed while it runs.
package console

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/cli"
	"github.com/troupe-mr/troupe/internal/config"
)

// Flags are the options of every command that runs jobs.
type Flags struct {
	Set                   *pflag.FlagSet
	Options               client.Options
	Help, Detach, Explain bool

	request              client.Request
	chaosSeed            uint64
	attempt, profileFile string
	// keys counts the jobs of a driver, each of which needs a key of its own.
	keys atomic.Int64
	Printer
}

// NewFlags returns the options at their defaults, after any of the command's own.
func NewFlags(program string, own ...func(*pflag.FlagSet)) *Flags {
	f := &Flags{Set: pflag.NewFlagSet(program, pflag.ContinueOnError), Options: client.Options{Properties: map[string]string{}}}
	s, o := f.Set, &f.Options
	s.SetOutput(io.Discard)
	s.SortFlags = false
	for _, add := range own {
		add(s)
	}
	s.IntVar(&f.request.Reducers, "reducers", 0, "reduce tasks of each shuffle (default: by the size of the input)")
	s.BoolVar(&f.request.Overwrite, "overwrite", false, "replace an earlier job's output, once this job has succeeded")
	s.IntVar(&f.request.MaxBadRecords, "max-bad-records", 0, "input records on which a map may fail; they are kept in OUT.rejected")
	s.VarP(cli.Properties(o.Properties), "define", "D", "set a property")
	s.StringArrayVar(&o.ConfFiles, "conf", nil, "read properties from a Hadoop XML `file`")
	AddClusterFlags(s, o)
	s.BoolVarP(&o.Local, "local", "l", false, "run embedded, even if a cluster is named")
	s.StringVar(&o.Program, "program", "", "ship this `file`, a build for the nodes' platform")
	s.BoolVar(&f.Detach, "detach", false, "print the id of the job on a cluster, and do not wait for it")
	s.StringVar(&f.request.Key, "job-key", "", "attach to the job that was submitted to the cluster with this `key`, if there is one")
	s.IntVar(&o.Slots, "slots", 0, "tasks that run at once (default: the cores)")
	s.Var((*cli.Size)(&o.MemoryBytes), "memory", "memory of all slots together, as 512M (default: half the machine's)")
	s.StringVar(&o.LocalDir, "dir", "", "`directory` for scratch files (default: $TMPDIR)")
	s.StringVar(&o.Home, "home", "", "`directory` for jobs (default: $TROUPE_HOME, or ~/.troupe)")
	s.BoolVar(&o.InProcess, "in-process", false, "run tasks inside this process, for a debugger")
	s.BoolVar(&f.Explain, "explain", false, "print the stages and splits, and run nothing")
	s.StringVar(&f.attempt, "replay", "", "run the task of a failed `attempt` inside this process, for a debugger")
	s.StringVar(&f.profileFile, "profile", "", "write the CPU profiles of all tasks to one `file`, for go tool pprof")
	s.Uint64Var(&f.chaosSeed, "chaos", 0, "keep killing the job's actors, as this `seed` says; the result is the same")
	f.AddFlags(s)
	s.BoolVarP(&f.Help, "help", "h", false, "print this help")
	return f
}

// AddClusterFlags adds the options that say which cluster to talk to.
func AddClusterFlags(s *pflag.FlagSet, o *client.Options) {
	s.StringVar(&o.Cluster, "cluster", "", "consul://HOST:PORT[/NAME], or a node's HOST:PORT (default: $TROUPE_CLUSTER)")
	s.StringVar(&o.SecretFile, "secret-file", "", "`file` with the cluster's secret (default: $TROUPE_SECRET_FILE, or ~/.troupe/secret)")
}

// exclusive holds two options, and why only one can be given.
var exclusive = [][3]string{
	{"chaos", "detach", "chaos needs this program to stay; use troupe chaos"},
	{"profile", "detach", "the profiles are collected when the job has ended"},
	{"profile", "in-process", "each task needs a process to itself"},
	{"profile", "replay", "each task needs a process to itself"},
	{"replay", "detach", "a replay runs in this process"},
	{"replay", "explain", "one runs a task and the other nothing"},
}

func (f *Flags) given(name string) bool {
	return f.Set.Changed(name) && f.Set.Lookup(name).Value.String() != "false"
}

// Parse takes the options out of a command line, wherever they stand, and returns the rest.
func (f *Flags) Parse(line []string) ([]string, error) {
	err := f.Set.Parse(cli.Respell(f.Set, line))
	if err == nil && f.Set.Changed("reducers") && (f.request.Reducers < 1 || f.request.Reducers > config.MaxPartitions) {
		err = fmt.Errorf("--reducers must be from 1 to %d", config.MaxPartitions)
	}
	if err == nil && f.request.MaxBadRecords < 0 {
		err = errors.New("--max-bad-records must not be negative")
	}
	for _, pair := range exclusive {
		if err == nil && f.given(pair[0]) && f.given(pair[1]) {
			err = fmt.Errorf("--%s and --%s do not go together, as %s", pair[0], pair[1], pair[2])
		}
	}
	if err != nil {
		return nil, cli.Usage(fmt.Errorf("%w; see --help", err))
	}
	return f.Set.Args(), nil
}

// Usage describes the options.
func (f *Flags) Usage() string { return f.Set.FlagUsages() }
