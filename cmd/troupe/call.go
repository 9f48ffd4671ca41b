package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/client/console"
	"github.com/troupe-mr/troupe/internal/cli"
)

// A call is one use of a command that has a client.
type call struct {
	*client.Client
	*console.Printer
	// arg is the command's argument, if it takes one.
	arg string
}

// A clientCommand describes a command that asks a cluster.
type clientCommand struct {
	use, short, example string
	// embedded says that with no cluster named, it looks at the home's embedded runs.
	embedded bool
	run      func(context.Context, call) error
	// complete, if set, returns what its argument may be.
	complete func(context.Context, call) []string
}

func (d clientCommand) build() *cobra.Command {
	options, printer := client.Options{Log: console.Logger()}, new(console.Printer)
	with := func(command *cobra.Command, arg string, use func(context.Context, call) error) error {
		if !d.embedded && cmp.Or(options.Cluster, os.Getenv(client.ClusterVariable)) == "" {
			return cli.Usage(errors.New("name a cluster with --cluster or " + client.ClusterVariable))
		}
		c, err := client.Open(command.Context(), options)
		if err != nil {
			return err
		}
		return errors.Join(use(command.Context(), call{c, printer, arg}), c.Close())
	}
	command := &cobra.Command{
		Use: d.use, Short: d.short, Example: d.example, Args: cobra.ExactArgs(strings.Count(d.use, " ")),
		RunE: func(command *cobra.Command, args []string) error { return with(command, strings.Join(args, ""), d.run) },
		ValidArgsFunction: func(command *cobra.Command, args []string, _ string) (words []string, _ cobra.ShellCompDirective) {
			if d.complete != nil && len(args) == 0 { // after an error there is nothing to offer
				_ = with(command, "", func(ctx context.Context, c call) error { words = d.complete(ctx, c); return nil })
			}
			return words, cobra.ShellCompDirectiveNoFileComp
		},
	}
	if console.AddClusterFlags(command.Flags(), &options); d.embedded {
		command.Flags().StringVar(&options.Home, "home", "", "without a cluster: the `directory` of embedded runs (default: $TROUPE_HOME, or ~/.troupe)")
	}
	printer.AddFlags(command.Flags())
	return command
}

// plainCommand returns a command that has no client, and prints one result.
func plainCommand(command *cobra.Command, run func(ctx context.Context, args []string) (result console.Fields, text string, err error)) *cobra.Command {
	printer := new(console.Printer)
	printer.AddJSONFlag(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		result, text, err := run(command.Context(), args)
		if err != nil {
			return err
		}
		return console.Print(printer, result, text)
	}
	return command
}

// jobCommand returns a command that runs jobs. It parses its own line, as Hadoop's and MaxCompute's spellings need.
func jobCommand(command *cobra.Command, flags func() *console.Flags, run func(context.Context, []string) error) *cobra.Command {
	command.DisableFlagParsing = true
	command.RunE = func(command *cobra.Command, line []string) error { return run(command.Context(), line) }
	command.ValidArgsFunction = func(_ *cobra.Command, _ []string, start string) (words []string, _ cobra.ShellCompDirective) {
		dashes := start[:len(start)-len(strings.TrimLeft(start, "-"))]
		flags().Set.VisitAll(func(f *pflag.Flag) {
			if dashes != "" && !f.Hidden && f.Name != "help" && strings.HasPrefix(dashes+f.Name, start) {
				_, usage := pflag.UnquoteUsage(f)
				words = append(words, cobra.CompletionWithDesc(dashes+f.Name, usage))
			}
		})
		return words, cobra.ShellCompDirectiveDefault
	}
	command.SetHelpFunc(func(*cobra.Command, []string) { _ = run(context.Background(), []string{"--help"}) })
	return command
}

func table(header string, rows []string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.Join(append([]string{header}, rows...), "\n"))
	_ = w.Flush() // to memory
	return text.String()
}
