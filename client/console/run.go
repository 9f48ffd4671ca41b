package console

import (
	"context"
	"errors"
	"fmt"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/cli"
)

// WithClient opens the client that the options describe, for the length of use.
func (f *Flags) WithClient(ctx context.Context, use func(*client.Client) error) (err error) {
	f.Options.Log, f.Options.TaskOutput = Logger(), &stderr
	c, err := client.Open(ctx, f.Options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	if f.Detach && c.Embedded() {
		return cli.Usage(errors.New("--detach needs a cluster, as an embedded job ends with its program; name one with --cluster, without -l or --in-process"))
	}
	for _, name := range []string{"slots", "memory", "dir", "home"} {
		if f.Set.Changed(name) && !c.Embedded() && !f.Replaying() {
			f.Options.Log.Warn().Msgf("--%s is ignored: a cluster's nodes have their own", name)
		}
	}
	if f.profileFile == "" || f.Explain {
		return use(c)
	}
	return f.profile(func() error { return use(c) })
}

// Run runs a job, with progress and a summary on standard error.
func (f *Flags) Run(ctx context.Context, c *client.Client, job client.Definition, args []string) (*client.Result, error) {
	request := f.request
	if request.Job, request.Args = job, args; f.Explain {
		e, err := c.Explain(ctx, request)
		if err != nil {
			return nil, err
		}
		return new(client.Result), Print(&f.Printer, e, explain(e, f.Verbose))
	}
	if n := f.keys.Add(1); n > 1 && request.Key != "" {
		request.Key += fmt.Sprint("#", n)
	}
	if f.Set.Changed("chaos") {
		request.Chaos = &client.Chaos{Seed: f.chaosSeed, Killed: func(victim client.Actor) {
			if !f.Quiet {
				fmt.Fprint(&stderr, "chaos: ", Killed(victim))
			}
		}}
	}
	if f.Detach {
		submitted, err := c.Submit(ctx, request)
		if err != nil {
			return nil, err
		}
		return new(client.Result), Print(&f.Printer, submitted.Status(), submitted.ID+"\n")
	}
	progress := f.NewProgress(!c.Embedded())
	request.Progress = progress.Update
	result, err := c.Run(ctx, request)
	return result, f.End(progress.Stop(), result, err)
}
