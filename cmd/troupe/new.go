package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/troupe-mr/troupe/client/console"
	"github.com/troupe-mr/troupe/internal/project"
)

const nextSteps = `wrote the module %s to %s, on %s. There, try:

  go test
  go run . main.go counts
`

func newCommand() *cobra.Command {
	var p project.Project
	command := plainCommand(&cobra.Command{
		Use: "new DIR", Short: "Write a Go module with a job and its test", Args: cobra.ExactArgs(1),
		Example: "  troupe new myjob\n  troupe new myjob --module example.com/myjob --checkout ~/src/troupe",
	}, func(ctx context.Context, args []string) (console.Fields, string, error) {
		p.Dir = args[0]
		err := p.Create(ctx)
		base := "this release of Troupe"
		if p.Checkout != "" {
			base = "the Troupe in " + p.Checkout
		}
		return console.Fields{"module": p.Module, "dir": p.Dir, "checkout": p.Checkout}, fmt.Sprintf(nextSteps, p.Module, p.Dir, base), err
	})
	command.Flags().StringVar(&p.Module, "module", "", "its module `path` (default: the directory's name)")
	command.Flags().StringVar(&p.Checkout, "checkout", "", "build against Troupe's source in this `directory` (default: the one that troupe was built in, or else its release)")
	return command
}
