package mr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupe-mr/troupe/actors/taskprocess"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/task"
	"github.com/troupe-mr/troupe/messages"
)

// A Job is a named plan, or a driver that runs others.
type Job struct {
	name  string
	build func(*Plan)
	drive func(*Driver) error
	steps []*Job
}

// Define names a plan. The name picks it on the command line, and in task processes.
func Define(name string, build func(*Plan)) *Job { return &Job{name: name, build: build} }

// Serve runs tasks of the jobs, and never returns, if this process was started for that.
// Otherwise it does nothing. [Main] calls it; a program that uses package client instead
// calls it at the start of its main.
func Serve(jobs ...*Job) {
	if taskprocess.Is() {
		taskprocess.Main(loader(jobs))
	}
}

func loader(jobs []*Job) task.Loader {
	return func(stored *jobdir.Job) (task.Program, error) {
		entry := stored.Plan.GetProgram().GetEntry()
		switch found := plansNamed(entry, jobs); len(found) {
		case 0:
			return nil, fmt.Errorf("the program has no job %s; pass it to mr.Main or mr.Serve", entry)
		case 1:
			return found[0].Load(stored)
		default:
			return nil, fmt.Errorf("the program has several jobs named %s; give each its own name", entry)
		}
	}
}

func plansNamed(name string, jobs []*Job) (found []*Job) {
	for _, job := range jobs {
		for _, candidate := range append(plansNamed(name, job.steps), job) {
			if candidate.name == name && candidate.build != nil && !slices.Contains(found, candidate) {
				found = append(found, candidate)
			}
		}
	}
	return found
}

// Describe and [Job.Load] are for package client. Describe builds the plan for submission.
func (j *Job) Describe(args []string, properties config.Properties) (*messages.Plan, error) {
	if j.build == nil {
		return nil, fmt.Errorf("%s is a driver; submit the jobs that it runs", j.name)
	}
	p := &Plan{program: &messages.Program{Entry: j.name, Args: args, Params: map[string][]byte{}}, properties: properties}
	if err := p.build(j); err != nil {
		return nil, err
	}
	return p.describe(), nil
}

// Load builds the plan again where its tasks run, and checks that it is the same.
func (j *Job) Load(stored *jobdir.Job) (task.Program, error) {
	submitted := stored.Plan.GetProgram()
	p := &Plan{program: &messages.Program{Args: submitted.GetArgs(), Params: submitted.GetParams()}, properties: stored.Properties, stored: stored}
	if err := p.build(j); err != nil {
		return nil, fmt.Errorf("rebuild the plan in a task process: %w", err)
	}
	if then, now := submitted.GetFingerprint(), p.program.GetFingerprint(); !slices.Equal(then, now) {
		for len(then) > 0 && len(now) > 0 && then[0] == now[0] {
			then, now = then[1:], now[1:]
		}
		return nil, fmt.Errorf("the plan of %s differs in a task process: it had [%s] at the client, and has [%s] here; take whatever can change between runs of its function from mr.Param",
			j.name, strings.Join(then[:min(1, len(then))], ""), strings.Join(now[:min(1, len(now))], ""))
	}
	return func(a *task.Attempt) error {
		err := p.stages[a.Stage.GetFunction()].run(a)
		if recovered := p.broadcastErr.Load(); recovered != nil {
			return *recovered
		}
		return err
	}, nil
}
