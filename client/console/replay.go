package console

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/cli"
	"github.com/troupe-mr/troupe/internal/config"
	"github.com/troupe-mr/troupe/internal/jobdir"
	"github.com/troupe-mr/troupe/internal/task"
	"github.com/troupe-mr/troupe/messages"
)

// A replay is a past job, cut down to one task and what that depends on.
type replay struct {
	plan *messages.Plan
	load task.Loader
}

func (r replay) Describe([]string, config.Properties) (*messages.Plan, error) { return r.plan, nil }

func (r replay) Load(job *jobdir.Job) (task.Program, error) { return r.load(job) }

// Replaying reports whether the command line asks for Replay, in place of a job.
func (f *Flags) Replaying() bool { return f.Set.Changed("replay") }

// Replay runs the task of an attempt in this process, one task at a time, with the arguments,
// parameters, properties and splits that its job had. It publishes nothing. Builtin says that load is for streaming jobs.
func (f *Flags) Replay(ctx context.Context, load task.Loader, builtin bool) error {
	job, rest, _ := strings.Cut(f.attempt, ".")
	id := &messages.AttemptID{}
	if _, err := fmt.Sscanf(rest, "%d.%d", &id.Stage, &id.Task); err != nil || id.GetStage() < 0 || id.GetTask() < 0 {
		return cli.Usage(fmt.Errorf("--replay is %q; want an attempt as a failed job or troupe ui names it, such as k3x9a2bc.0.12.3", f.attempt))
	}
	var past *client.Inspection
	f.Options.InProcess = false
	if err := f.WithClient(ctx, func(c *client.Client) (err error) {
		past, err = c.Inspect(ctx, job, nil)
		return err
	}); err != nil {
		return err
	}
	draft, stages := past.Plan.GetDraft(), past.Plan.GetStages()
	switch {
	case draft == nil:
		return fmt.Errorf("no attempt of the job %s has failed, so it has not been kept for a replay; run it with --in-process instead", job)
	case int(id.GetStage()) >= len(stages) || id.GetTask() >= stages[id.GetStage()].GetTasks():
		return fmt.Errorf("the job %s has no attempt %s; troupe ui shows those that it has", job, f.attempt)
	case draft.GetPlan().GetProgram().GetBuiltin() != builtin:
		return fmt.Errorf("the job %s is %q; give --replay to what ran it: troupe streaming for scripts, or else its own program", job, past.Status.Name)
	}
	if !f.Quiet {
		fmt.Fprintf(&stderr, "replaying task %d of stage %q of %s, with that job's own arguments and commands\n", id.GetTask(), stages[id.GetStage()].GetName(), Escape(past.Status.Name))
	}
	scratch, err := os.MkdirTemp(f.Options.LocalDir, "troupe-replay-")
	if err == nil {
		scratch, err = filepath.Abs(scratch)
	}
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	plan := proto.CloneOf(draft.GetPlan())
	plan.Replay, plan.Draft = id, &messages.Draft{Slots: draft.GetSlots(), SplitsDigest: draft.GetSplitsDigest()}
	for i, output := range plan.GetOutputs() {
		output.Path = filepath.Join(scratch, strconv.Itoa(i))
	}
	if f.Options.Properties, err = f.pastProperties(past.Properties); err != nil {
		return err
	}
	_ = os.Chdir(draft.GetWorkDir()) // on another machine, relative paths start from here
	f.Options.LocalDir = scratch
	f.Options.ConfFiles, f.Options.Local, f.Options.InProcess, f.Options.Slots, f.Options.Home = nil, true, true, 1, filepath.Join(scratch, "home")
	return f.WithClient(ctx, func(c *client.Client) error {
		_, err := c.Run(ctx, client.Request{Job: replay{plan, load}})
		if err != nil {
			return errors.Join(err, Print(&f.Printer, Fields{"replay": f.attempt, "state": string(client.Failed), "error": err.Error()}, ""))
		} else if !f.Quiet {
			fmt.Fprintln(&stderr, "the task has succeeded this time; its output is not kept")
		}
		return Print(&f.Printer, Fields{"replay": f.attempt, "state": string(client.Succeeded)}, "")
	})
}

// pastProperties lays those of the command line over the job's, and gives the task one attempt and all the time that it needs.
func (f *Flags) pastProperties(past map[string]string) (config.Properties, error) {
	given, err := config.Load(f.Options.ConfFiles, f.Options.Properties)
	all, log := config.Properties{}, Logger()
	for _, name := range slices.Sorted(maps.Keys(past)) {
		if _, again := given[name]; !strings.Contains(past[name], config.Hidden) {
			all[name] = past[name]
		} else if !again {
			log.Warn().Msgf("%s was not kept, as it may be a secret; if the task needs it, give it with -D", Escape(name))
		}
	}
	maps.Copy(all, given)
	maps.Copy(all, config.Properties{config.MaxMapAttempts: "1", config.MaxReduceAttempts: "1", config.TaskTimeout: "0", config.Profile: "false"})
	return all, err
}
