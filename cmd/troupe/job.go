package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/client/console"
)

func jobGroup() *cobra.Command {
	var ended int
	list := clientCommand{use: "ls", short: "List the running jobs, and the latest of the others", example: "  troupe job ls --ended 10", embedded: true,
		run: func(ctx context.Context, c call) error {
			jobs, err := c.Jobs(ctx, ended)
			if err != nil {
				return err
			}
			return console.Print(c.Printer, jobs, jobTable(jobs...))
		}}.build()
	list.Flags().IntVar(&ended, "ended", 100, "how many ended jobs to list, up to 1000")

	onJob := func(verb, short string, embedded bool, run func(context.Context, call) error) *cobra.Command {
		return clientCommand{verb + " JOB", short, "  troupe job " + verb + " k3x9a2bc", embedded, run, shortIDs}.build()
	}
	return group("job", "Look after the jobs of a cluster, or look back at embedded runs", list,
		onJob("status", "Show a job's stages, counters, advice and error", true, status),
		onJob("wait", "Wait for a cluster's job, and exit as its submission would have", false, wait),
		onJob("logs", "Print what a job's tasks have printed", true, logs),
		onJob("kill", "Kill a cluster's job, and wait until nothing of it is left", false, kill))
}

func shortIDs(ctx context.Context, c call) (words []string) {
	jobs, _ := c.Jobs(ctx, 50)
	for _, j := range jobs {
		words = append(words, cobra.CompletionWithDesc(j.ShortID(), console.Escape(j.Name)+", "+string(j.State)))
	}
	return words
}

func jobTable(jobs ...client.Status) string {
	var rows []string
	for _, j := range jobs {
		elapsed := cmp.Or(j.Ended, time.Now()).Sub(j.Submitted).Round(100 * time.Millisecond)
		rows = append(rows, strings.Join([]string{j.ShortID(), console.Escape(j.Name), console.Escape(j.User), string(j.State), max(elapsed, 0).String(), console.Stages(j)}, "\t"))
	}
	return table("JOB\tNAME\tUSER\tSTATE\tTIME\tSTAGES", rows)
}

func status(ctx context.Context, c call) error {
	s, err := c.Status(ctx, c.arg)
	if err != nil {
		return err
	}
	text := jobTable(s) + c.Counters(s.Counters) + console.Advice(s.Advice)
	if s.Error != nil {
		text += "\n" + s.Error.Error() + c.ReplayHint(s) + "\n"
	}
	return console.Print(c.Printer, s, text)
}

func wait(ctx context.Context, c call) error {
	progress := c.NewProgress(false)
	var result *client.Result
	job, err := c.Attach(ctx, c.arg, progress.Update)
	if err == nil {
		result, err = job.Wait(ctx)
	}
	return c.End(progress.Stop(), result, err)
}

func logs(ctx context.Context, c call) error {
	last := ""
	return c.Logs(ctx, c.arg, func(process string, piece []byte) error {
		text := string(piece)
		if process != last {
			last, text = process, "==> "+process+" <==\n"+text
		}
		return console.Print(c.Printer, console.Fields{"process": process, "text": string(piece)}, text)
	})
}

func kill(ctx context.Context, c call) error {
	s, err := c.Kill(ctx, c.arg)
	if err != nil {
		return err
	}
	if s.State != client.Killed {
		return fmt.Errorf("%s had already %s", s.ID, s.State)
	}
	return console.Print(c.Printer, s, "killed "+s.ID+"\n")
}
