package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/client/console"
	"github.com/troupe-mr/troupe/internal/cli"
)

func actorCommand() *cobra.Command {
	var next bool
	kinds := func(context.Context, call) []string { return client.ActorKinds()[1:] }
	kill := clientCommand{use: "kill PATH|KIND", short: "Kill the actor at a path, or one of a kind", example: "  troupe actor kill ReduceTask --next", complete: kinds, run: func(ctx context.Context, c call) error {
		if err := checkKinds(c.arg); err != nil && !strings.Contains(c.arg, "/") {
			return err
		}
		victim, err := c.KillActor(ctx, c.arg, next)
		if errors.Is(err, client.ErrNoSuchActor) {
			return fmt.Errorf("%s: %w; troupe actor ls shows those that are, and --next waits for one of a kind", c.arg, err)
		} else if err != nil {
			return err
		}
		return console.Print(c.Printer, victim, console.Killed(victim))
	}}.build()
	kill.Long = kill.Short + ": " + strings.Join(client.ActorKinds()[1:], ", ") + ".\nIts node must have been started with --allow-faults."
	kill.Flags().BoolVar(&next, "next", false, "wait until there is one of the kind")
	list := clientCommand{use: "ls", short: "Show the living actors of every node and task process", example: "  troupe actor ls", run: listActors}.build()
	return group("actor", "List and kill the actors of a cluster", list, kill)
}

// checkKinds refuses what cannot be killed from here.
func checkKinds(names ...string) error {
	for _, name := range names {
		if kind, err := client.ParseActorKind(name); err != nil {
			return cli.Usage(err)
		} else if kind == "JobClient" {
			return cli.Usage(errors.New("a JobClient lives in the program that submitted its job; give that program --chaos, or kill it and use troupe job wait"))
		}
	}
	return nil
}

func listActors(ctx context.Context, c call) error {
	actors, err := c.Actors(ctx)
	if actors == nil {
		return err
	}
	var rows []string
	for _, a := range actors {
		process := fmt.Sprint(a.Process)
		if a.Process == 0 {
			process = "silent"
		}
		rows = append(rows, fmt.Sprintf("%s%s\t%s\t%d\t%s", strings.Repeat("  ", strings.Count(a.Path, "/")-1), a.Kind, process, a.Restarts, a.Path))
	}
	return errors.Join(console.Print(c.Printer, actors, table("KIND\tPROCESS\tRESTARTS\tPATH", rows)), err)
}

func chaosCommand() *cobra.Command {
	var chaos client.Chaos
	var duration time.Duration
	command := clientCommand{use: "chaos", short: "Keep killing the actors of a cluster", example: "  troupe chaos --interval 500ms --duration 1m", run: func(ctx context.Context, c call) error {
		if chaos.Interval < time.Millisecond || duration < 0 {
			return cli.Usage(errors.New("want an --interval of at least 1ms, and a --duration that is not negative"))
		} else if err := checkKinds(chaos.Kinds...); err != nil {
			return err
		}
		if duration > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, duration)
			defer cancel()
		}
		kills := 0
		chaos.Killed = func(victim client.Actor) {
			kills++
			_ = console.Print(c.Printer, victim, console.Killed(victim))
		}
		err := c.Chaos(ctx, chaos)
		if err == nil && !c.Quiet {
			fmt.Fprintf(os.Stderr, "chaos with --seed %d; actors killed: %d\n", chaos.Seed, kills)
		}
		return err
	}}.build()
	s := command.Flags()
	s.Uint64Var(&chaos.Seed, "seed", rand.Uint64N(1e6), "fixes the kinds that are aimed at, and the pauses (default: any)")
	s.Lookup("seed").DefValue = "0"
	s.DurationVar(&chaos.Interval, "interval", time.Second, "mean time between kills")
	s.DurationVar(&duration, "duration", 0, "how long to go on (default: until interrupted)")
	s.StringSliceVar(&chaos.Kinds, "kinds", nil, "the `kinds` to kill, with commas between (default: all)")
	return command
}
