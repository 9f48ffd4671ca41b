package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/counters"
	"github.com/troupe-mr/troupe/internal/human"
)

// A Printer shows jobs as its options say.
type Printer struct {
	JSON, Quiet, Verbose bool
	// UnderJar says that options end at the class.
	UnderJar bool
}

// AddJSONFlag adds the option that every command has.
func (p *Printer) AddJSONFlag(s *pflag.FlagSet) {
	s.BoolVar(&p.JSON, "json", false, "print results as lines of JSON")
}

// AddFlags adds all of its options.
func (p *Printer) AddFlags(s *pflag.FlagSet) {
	p.AddJSONFlag(s)
	s.BoolVarP(&p.Quiet, "quiet", "q", false, "print no progress and no summary")
	s.BoolVarP(&p.Verbose, "verbose", "v", false, "print every counter")
}

// Fields is a result that has no type of its own.
type Fields = map[string]string

// Printable is what can be printed as JSON.
type Printable interface {
	client.Status | []client.Status | []client.Node | client.Actor | []client.Actor | *client.Result | *client.Explanation | Fields
}

// Print writes a result to standard output: as JSON if that was asked for, or else as text.
func Print[T Printable](p *Printer, result T, text string) error {
	if p.JSON {
		return json.NewEncoder(os.Stdout).Encode(result)
	}
	if text == "" { // standard output may be closed
		return nil
	}
	_, err := os.Stdout.WriteString(text)
	return err
}

// End shows how a job has ended, and returns its error with what to do next.
func (p *Printer) End(last client.Status, result *client.Result, err error) error {
	if err == nil {
		if !p.Quiet {
			fmt.Fprint(&stderr, p.summary(result))
		}
		return Print(p, result, "")
	}
	if last.ID == "" || last.State == client.Running {
		return err
	}
	if !p.Quiet {
		fmt.Fprint(&stderr, Advice(last.Advice))
	}
	return errors.Join(fmt.Errorf("%w%s", err, p.ReplayHint(last)), Print(p, last, ""))
}

// ReplayHint follows the error of a job that a task has failed.
func (p *Printer) ReplayHint(s client.Status) string {
	if s.Error == nil || s.Error.Attempt == "" {
		return ""
	}
	hint := "\n\nTo run just that task inside the program, as for a debugger, add --replay " + s.Error.Attempt
	if p.UnderJar {
		hint += " before the class"
	}
	return hint
}

func (p *Printer) summary(r *client.Result) string {
	count := func(name counters.Name) int64 { return r.Counter(name.Group, name.Name) }
	text := fmt.Sprintf("%s succeeded in %.2f s (job %s): read %s in %s, wrote %s\n", Escape(r.Name), r.Elapsed.Seconds(), r.ShortID(),
		human.Size(count(counters.BytesRead)), human.Count(count(counters.MapInputRecords), "record"), human.Size(count(counters.BytesWritten)))
	text += p.Counters(r.Counters)
	if rejected := count(counters.RejectedRecords); rejected > 0 {
		text += fmt.Sprintf("bad records rejected: %d, kept in %s\n", rejected, Escape(r.Outputs[len(r.Outputs)-1]))
	}
	if failed := count(counters.Tasks("Failed", false)) + count(counters.Tasks("Failed", true)); failed > 0 && r.FailedAttempt != "" {
		text += fmt.Sprintf("%s failed on the way; troupe ui shows why, and --replay %s runs the last again\n", human.Count(failed, "attempt"), r.FailedAttempt)
	}
	return text + Advice(r.Advice)
}

// Advice gives each piece a line. What it has of users' text is already quoted.
func Advice(advice []client.Advice) (text string) {
	for _, a := range advice {
		text += "advice, " + a.Kind + ": " + a.Text + "\n"
	}
	return text
}

// Killed returns the line that reports a victim of fault injection.
func Killed(victim client.Actor) string { return "killed " + victim.Kind + " " + victim.Path + "\n" }

// Stages sums up a job's stages in a line.
func Stages(s client.Status) string {
	var stages []string
	for _, stage := range inOrder(s.Stages) {
		stages = append(stages, stage.Name+" "+tasksOf(stage))
	}
	return strings.Join(append(stages, benched(s)...), ", ")
}

// Counters lists the job's own counters, and with Verbose the engine's too.
func (p *Printer) Counters(all client.Counters) string {
	var b strings.Builder
	for _, group := range slices.Sorted(maps.Keys(all)) {
		if p.Verbose || !counters.OfEngine(group) {
			fmt.Fprintf(&b, "  %s\n", Escape(group))
			for _, name := range slices.Sorted(maps.Keys(all[group])) {
				fmt.Fprintf(&b, "    %s=%d\n", Escape(name), all[group][name])
			}
		}
	}
	return b.String()
}

// Escape keeps a name that a user or the data has chosen from steering the terminal.
func Escape(name string) string {
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}
