package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/docker/go-units"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/troupe-mr/troupe/client/console"
	"github.com/troupe-mr/troupe/cluster/daemon"
	"github.com/troupe-mr/troupe/cluster/gate"
	"github.com/troupe-mr/troupe/internal/cli"
	"github.com/troupe-mr/troupe/internal/identity"
	"github.com/troupe-mr/troupe/internal/slots"
)

const secretFileUsage = "`file` with the cluster's secret (default: $TROUPE_SECRET_FILE, or ~/.troupe/secret"

func nodeCommand() *cobra.Command {
	var config daemon.Config
	var logFormat string
	var asJSON bool
	command := &cobra.Command{
		Use: "node", Short: "Run a node, until it is sent SIGTERM", Args: cobra.NoArgs,
		Example: "  troupe node --port 7410\n" +
			"  troupe node --consul 127.0.0.1:8500 --bind 0.0.0.0 --advertise $(hostname) --port 7410 --home s3://bucket/troupe --secret-file secret",
		RunE: func(command *cobra.Command, _ []string) error {
			log := zerolog.New(os.Stderr)
			if logFormat == "text" && !asJSON {
				log = zerolog.New(zerolog.ConsoleWriter{Out: os.Stderr, NoColor: true, TimeFormat: time.TimeOnly})
			} else if logFormat != "json" && logFormat != "text" {
				return cli.Usage(fmt.Errorf("--log is %q; want json or text", logFormat))
			}
			return daemon.Run(command.Context(), config, log.Level(zerolog.InfoLevel).With().Timestamp().Logger())
		},
	}
	s := command.Flags()
	s.SortFlags = false
	s.StringVar(&config.Consul, "consul", "", "`HOST:PORT` of a Consul agent; without it, this node is a cluster of one")
	s.StringVar(&config.Cluster, "cluster-name", "", "tells apart the clusters that share a Consul or a home (default: default)")
	s.StringVar(&config.Name, "name", "", "of this node (default: its host name and port)")
	s.StringVar(&config.Bind, "bind", "127.0.0.1", "`IP` address to listen on")
	s.StringVar(&config.Advertise, "advertise", "", "`host` at which others reach this node (default: --bind)")
	s.IntVar(&config.Port, "port", 0, "for clients and the shuffle; the next is for other nodes' messages (default: any two)")
	s.StringVar(&config.SecretFile, "secret-file", "", secretFileUsage+", made if missing)")
	s.StringVar(&config.Home, "home", "", "directory, s3:// or hdfs:// `URL` that all nodes and clients see (default: $TROUPE_HOME, or ~/.troupe)")
	s.StringVar(&config.LocalDir, "dir", "", "`directory` for scratch files and cached programs (default: $TMPDIR)")
	s.IntVar(&config.Slots, "slots", 0, "tasks that run at once (default: the cores)")
	s.Var((*cli.Size)(&config.MemoryBytes), "memory", "memory of all slots together, as 512M (default: half the machine's)")
	s.StringVar((*string)(&config.Policy), "scheduler", string(slots.Fair), "fair or fifo, for when this node leads")
	s.DurationVar(&config.Retention, "retention", 7*24*time.Hour, "how long the history, logs and programs of ended jobs are kept")
	s.DurationVar(&config.DrainTimeout, "drain-timeout", 25*time.Second, "how long after SIGTERM it waits for the jobs that use it")
	s.BoolVar(&config.AllowFaults, "allow-faults", false, "obey troupe actor kill, troupe chaos and --chaos")
	s.StringVar(&config.Metrics, "metrics", "", "`HOST:PORT` that serves Prometheus metrics and pprof, to anyone who reaches it (default: none)")
	s.StringVar(&logFormat, "log", "json", "json or text")
	s.BoolVar(&asJSON, "json", false, "the same as --log json")
	return command
}

func healthCommand() *cobra.Command {
	var secretFile string
	command := plainCommand(&cobra.Command{
		Use: "health HOST:PORT", Short: "Exit with status 0 if a node is well", Args: cobra.ExactArgs(1), Example: "  troupe health 127.0.0.1:7410",
	}, func(ctx context.Context, args []string) (console.Fields, string, error) {
		authority, err := identity.Load(secretFile, false)
		if err == nil {
			err = gate.Health(ctx, args[0], authority.Member())
		}
		return console.Fields{"address": args[0], "state": "well"}, "", err
	})
	command.Flags().StringVar(&secretFile, "secret-file", "", secretFileUsage+")")
	return command
}

func nodesCommand() *cobra.Command {
	return clientCommand{use: "nodes", short: "List the nodes of a cluster", example: "  troupe nodes --cluster consul://127.0.0.1:8500", run: func(ctx context.Context, c call) error {
		nodes, err := c.Nodes(ctx)
		if err != nil {
			return err
		}
		var rows []string
		for _, n := range nodes {
			role := "worker"
			if n.Leader {
				role = "leader"
			}
			if n.Draining {
				role += ", draining"
			}
			if n.Benched != "" {
				role += ", benched: " + n.Benched
			}
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%d/%d\t%s\t%s", n.Name, role, n.Address, n.Running, n.Slots, units.BytesSize(float64(n.MemoryBytes)), n.Platform))
		}
		return console.Print(c.Printer, nodes, table("NAME\tROLE\tADDRESS\tSLOTS\tMEMORY\tPLATFORM", rows))
	}}.build()
}

func keygenCommand() *cobra.Command {
	return plainCommand(&cobra.Command{
		Use: "keygen", Short: "Print a new cluster secret", Args: cobra.NoArgs, Example: "  (umask 077; troupe keygen > secret)",
	}, func(context.Context, []string) (console.Fields, string, error) {
		secret := identity.NewSecret()
		return console.Fields{"secret": secret}, secret + "\n", nil
	})
}
