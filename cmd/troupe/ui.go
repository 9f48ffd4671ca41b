package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/troupe-mr/troupe/client/console"
	"github.com/troupe-mr/troupe/ui"
)

func uiCommand() *cobra.Command {
	var port int
	command := clientCommand{
		use: "ui", short: "Serve a page of the jobs of a cluster, or of embedded runs", embedded: true,
		example: "  troupe ui\n  troupe ui --cluster consul://127.0.0.1:8500 --port 7400",
		run: func(ctx context.Context, c call) error {
			return ui.Serve(ctx, c.Client, port, func(url string) error { return console.Print(c.Printer, console.Fields{"url": url}, url+"\n") })
		},
	}.build()
	command.Long = command.Short + ".\nIt listens on this machine only, until it is interrupted. Whoever has the address that it prints can see the jobs."
	command.Flags().IntVar(&port, "port", 0, "of the page (default: any)")
	return command
}
