package mr

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/client/console"
	"github.com/troupe-mr/troupe/internal/cli"
	"github.com/troupe-mr/troupe/messages"
)

// Main runs the job that the command line names, and exits. Call it first in main: the
// same executable runs the tasks.
//
//	PROGRAM [NAME] ARGS... [OPTIONS]
//
// NAME picks a job, by its last dotted part and in any letter case. It is left out if there
// is only one. Run the program with --help for the options. The exit status is 0 for success,
// 1 for a job that failed or was refused, 2 for a wrong command line and 130 for an interrupt.
func Main(jobs ...*Job) {
	Serve(jobs...)
	program := filepath.Base(os.Args[0])
	os.Exit(cli.Main(program, func(ctx context.Context) error { return runCommand(ctx, program, jobs, os.Args[1:]) }))
}

func runCommand(ctx context.Context, program string, jobs []*Job, line []string) error {
	flags := console.NewFlags(program)
	class := flags.Set.String("class", "", "")
	flags.Set.Lookup("class").Hidden = true // troupe jar gives it
	args, err := flags.Parse(line)
	if err != nil {
		return err
	}
	if flags.Help {
		fmt.Print(help(program, jobs), example(program, jobs), "\nOptions:\n", flags.Usage())
		return nil
	}
	if flags.UnderJar = *class != ""; flags.Replaying() {
		return flags.Replay(ctx, loader(jobs), false)
	}
	job, args, err := pick(jobs, *class, args)
	if err != nil {
		return cli.Usage(fmt.Errorf("%w\n\n%s", err, strings.TrimSpace(help(program, jobs))))
	}
	if flags.Detach && job.drive != nil {
		return cli.Usage(fmt.Errorf("%s is a driver, which runs here and must wait for its jobs; leave out --detach", job.name))
	}
	if flags.Explain && job.drive != nil {
		return cli.Usage(fmt.Errorf("%s is a driver, whose jobs depend on each other's results; leave out --explain", job.name))
	}
	return flags.WithClient(ctx, func(c *client.Client) error {
		_, err := job.run(ctx, args, func(ctx context.Context, job *Job, args []string) (*Result, error) {
			return flags.Run(ctx, c, job, args)
		})
		return err
	})
}

func shortName(name string) string { return strings.ToLower(name[strings.LastIndexByte(name, '.')+1:]) }

// pick takes the job's name off the arguments, unless a class names it.
func pick(jobs []*Job, class string, args []string) (*Job, []string, error) {
	if class != "" {
		args = append([]string{class}, args...)
	}
	if len(args) > 0 {
		var near []*Job
		for _, job := range jobs {
			if job.name == args[0] {
				near = []*Job{job}
				break
			} else if shortName(job.name) == shortName(args[0]) {
				near = append(near, job)
			}
		}
		// A lone job's first argument may happen to look like its name.
		if len(near) == 1 && (class != "" || len(jobs) > 1 || !jobs[0].takes(args)) {
			return near[0], args[1:], nil
		} else if len(near) > 1 {
			return nil, nil, fmt.Errorf("%s could mean %s or %s; give the full name", args[0], near[0].name, near[1].name)
		}
	}
	switch {
	case class != "":
		var names []string
		for _, job := range jobs {
			names = append(names, job.name)
		}
		return nil, nil, fmt.Errorf("there is no class %s; the program has %s", class, strings.Join(names, ", "))
	case len(jobs) == 1:
		return jobs[0], args, nil
	case len(args) == 0:
		return nil, nil, errors.New("name a job")
	default:
		return nil, nil, fmt.Errorf("there is no job %q", args[0])
	}
}

// usage finds the names of a plan's arguments by building it with none. A driver is not run for that.
func (j *Job) usage() []string {
	if j.build == nil {
		return []string{"ARGS..."}
	}
	p := &Plan{program: &messages.Program{}, probing: true}
	_ = p.build(j)
	return p.usage
}

func (j *Job) takes(args []string) bool {
	usage := j.usage()
	return len(usage) == len(args) && !strings.HasSuffix(usage[len(usage)-1], "...")
}

func commandLine(program string, jobs []*Job, job *Job) string {
	words := []string{" ", program}
	if len(jobs) > 1 {
		words = append(words, shortName(job.name))
	}
	return strings.Join(append(words, job.usage()...), " ")
}

func help(program string, jobs []*Job) string {
	var text strings.Builder
	text.WriteString("Usage:\n")
	for _, job := range jobs {
		text.WriteString(commandLine(program, jobs, job) + " [OPTIONS]\n")
	}
	return text.String()
}

func example(program string, jobs []*Job) string {
	if len(jobs) == 0 {
		return ""
	}
	return "\nExample:\n" + commandLine(program, jobs, jobs[0]) + " --reducers 4 --overwrite\n"
}
