// Command troupe runs streaming jobs, MaxCompute's statements and the nodes of a cluster, and looks after both.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/troupe-mr/troupe/actors/taskprocess"
	"github.com/troupe-mr/troupe/client/console"
	"github.com/troupe-mr/troupe/internal/cli"
	"github.com/troupe-mr/troupe/internal/streaming"
	"github.com/troupe-mr/troupe/internal/version"
)

func main() {
	if taskprocess.Is() {
		taskprocess.Main(streaming.Load)
	}
	os.Exit(cli.Main("troupe", run))
}

const about = `Troupe runs MapReduce jobs, in Go or as scripts, on this machine or on a cluster.

Results go to standard output, and progress to standard error. The exit status is
0 for success, 1 for a failure, 2 for a wrong command line and 130 for an interrupt.`

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "troupe", Long: about, Version: version.Troupe(), SilenceUsage: true, SilenceErrors: true,
		Example: "  troupe new myjob\n  troupe streaming -input logs -output counts -mapper \"cut -f1\" -reducer \"uniq -c\"\n  troupe ui",
	}
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	section("Run jobs:", newCommand(), streamingCommand(), jarCommand(), runCommand())
	section("See what they do:", jobGroup(), uiCommand())
	section("Run a cluster:", keygenCommand(), nodeCommand(), nodesCommand(), healthCommand(), actorCommand(), chaosCommand())
	root.AddCommand(versionCommand())
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(troupe completion bash)"
	}
	return root
}

func run(ctx context.Context) error {
	root := rootCommand()
	args := os.Args[1:]
	if command, _, err := root.Find(args); err == nil && !command.DisableFlagParsing {
		command.InheritedFlags() // merges them into its own
		args = cli.Respell(command.Flags(), args)
	}
	root.SetArgs(args)
	// Whatever goes wrong before a command has begun is a fault of the command line.
	begun := false
	root.PersistentPreRun = func(*cobra.Command, []string) { begun = true }
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !begun {
		return cli.Usage(fmt.Errorf("%s\nUsage: %s; see %s --help", strings.TrimSpace(err.Error()), command.UseLine(), command.CommandPath()))
	}
	return err
}

func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, Example: commands[0].Example, RunE: func(c *cobra.Command, _ []string) error { return c.Help() }}
	command.AddCommand(commands...)
	return command
}

func versionCommand() *cobra.Command {
	return plainCommand(&cobra.Command{
		Use: "version", Short: "Print the release", Args: cobra.NoArgs, Example: "  troupe version --json",
	}, func(context.Context, []string) (console.Fields, string, error) {
		return console.Fields{"version": version.Troupe(), "go": runtime.Version(), "platform": version.Platform}, fmt.Sprintln("troupe", version.Troupe(), runtime.Version(), version.Platform), nil
	})
}
