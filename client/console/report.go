package console

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/counters"
)

const progressInterval = time.Second

// Run runs a job, with progress and a summary on standard error.
func (f *Flags) Run(ctx context.Context, c *client.Client, job client.Definition, args []string) (*client.Result, error) {
	request := f.request
	request.Job, request.Args = job, args
	if !f.quiet {
		request.Progress = progressPrinter()
	}
	result, err := c.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	if !f.quiet {
		fmt.Fprint(os.Stderr, summary(result, f.verbose))
	}
	if f.json {
		return result, json.NewEncoder(os.Stdout).Encode(result)
	}
	return result, nil
}

// progressPrinter prints a line now and then, and none for a job that is over at once.
func progressPrinter() func(client.Progress) {
	last := time.Now()
	return func(p client.Progress) {
		if time.Since(last) < progressInterval {
			return
		}
		last = time.Now()
		var stages []string
		for _, s := range p.Stages {
			line := fmt.Sprintf("%s %d/%d", s.Name, s.Done, s.Tasks)
			if s.FailedAttempts > 0 {
				line += fmt.Sprintf(" (%d failed)", s.FailedAttempts)
			}
			stages = append(stages, line)
		}
		fmt.Fprintln(os.Stderr, strings.Join(stages, ", "))
	}
}

func summary(r *client.Result, allCounters bool) string {
	count := func(name counters.Name) int64 { return r.Counter(name.Group, name.Name) }
	var b strings.Builder
	fmt.Fprintf(&b, "%s succeeded in %.2f s: read %d records, wrote %d bytes\n",
		r.Name, r.Elapsed.Seconds(), count(counters.MapInputRecords), count(counters.BytesWritten))
	for _, group := range slices.Sorted(maps.Keys(r.Counters)) {
		if allCounters || !counters.OfEngine(group) {
			fmt.Fprintf(&b, "  %s\n", printable(group))
			for _, name := range slices.Sorted(maps.Keys(r.Counters[group])) {
				fmt.Fprintf(&b, "    %s=%d\n", printable(name), r.Counters[group][name])
			}
		}
	}
	return b.String()
}

// printable keeps a name that came from the data from steering the terminal.
func printable(name string) string {
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}
