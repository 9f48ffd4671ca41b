package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/client/console"
	"github.com/troupe-mr/troupe/internal/cli"
	"github.com/troupe-mr/troupe/internal/streaming"
)

const streamingUsage = `Usage:
  troupe streaming [JAR] -input PATH... -output DIR [-mapper COMMAND] [-reducer COMMAND] [OPTIONS]

Example:
  troupe streaming -files map.py,reduce.py -input logs -output counts -mapper map.py -reducer reduce.py

Options, each with one dash or two:
`

func streamingCommand() *cobra.Command {
	return jobCommand(&cobra.Command{Use: "streaming", Short: "Run a Hadoop Streaming job"}, func() *console.Flags {
		flags, _ := streamingFlags()
		return flags
	}, stream)
}

func streamingFlags() (flags *console.Flags, hadoop *streaming.Flags) {
	flags = console.NewFlags("troupe streaming", func(s *pflag.FlagSet) { hadoop = streaming.NewFlags(s) })
	flags.Set.Lookup("max-bad-records").Hidden, flags.Set.Lookup("program").Hidden = true, true
	return flags, hadoop
}

func stream(ctx context.Context, line []string) error {
	flags, hadoop := streamingFlags()
	rest, err := flags.Parse(streaming.Respell(flags.Set, line))
	switch {
	case err != nil:
		return err
	case flags.Help || hadoop.Usage:
		fmt.Print(streamingUsage, flags.Usage())
		return nil
	case flags.Replaying():
		flags.Options.ConfFiles = append(flags.Options.ConfFiles, hadoop.ConfFiles...)
		return flags.Replay(ctx, streaming.Load, true)
	case len(rest) > 0:
		return cli.Usage(fmt.Errorf("%q belongs to no option; put a command and its arguments in quotes, as in -mapper \"python3 map.py\", and commas between the paths of -files", rest[0]))
	}
	if err := hadoop.Apply(flags.Options.Properties); err != nil {
		return cli.Usage(fmt.Errorf("%w; see troupe streaming -help", err))
	}
	flags.Options.ConfFiles = append(flags.Options.ConfFiles, hadoop.ConfFiles...)
	flags.Options.Local, flags.Verbose = flags.Options.Local || hadoop.JobTracker == "local", flags.Verbose || hadoop.Debug
	log := console.Logger()
	job := &streaming.Job{Options: hadoop.Options, LibJars: hadoop.LibJars, Warn: func(line string) { log.Warn().Msg(line) }}
	return flags.WithClient(ctx, func(c *client.Client) error {
		// Hadoop's local mode has no background either.
		flags.Detach = flags.Detach || hadoop.Background && !c.Embedded()
		_, err := flags.Run(ctx, c, job, hadoop.Identity())
		return err
	})
}
