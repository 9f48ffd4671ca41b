package console

import (
	"fmt"
	"strings"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/human"
)

// These keep the text to a screen or two. JSON has everything.
const shownSplits, shownSections = 12, 3

func explain(e *client.Explanation, all bool) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s, laid out for %s\n", Escape(e.Name), human.Count(e.Slots, "slot"))
	for i, stage := range e.Stages {
		fmt.Fprintf(&b, "\nstage %d, %s: %s\n", i, stage.Name, human.Count(stage.Tasks, "task"))
		shuffled := "groups by key"
		if stage.Ranges {
			shuffled = "sorts into ranges"
		}
		list := func(label string, names []string) {
			if len(names) > 0 {
				fmt.Fprintf(&b, "  %s %s\n", label, Escape(strings.Join(names, ", ")))
			}
		}
		list("waits for", stage.SampledBy)
		list(shuffled+" the records of", stage.From)
		list("reads", stage.Inputs)
		for task, split := range stage.Splits {
			if task == shownSplits && !all {
				fmt.Fprintf(&b, "    and %d more, which --verbose lists\n", len(stage.Splits)-task)
				break
			} else if len(split) > 0 {
				fmt.Fprintf(&b, "    task %d: %s\n", task, explainSplit(split, all))
			}
		}
		list("writes", stage.Outputs)
	}
	if len(e.Advice) > 0 {
		b.WriteString("\n" + Advice(e.Advice))
	}
	return b.String()
}

func explainSplit(split []client.Section, all bool) string {
	var bytes int64
	var shown []string
	for i, s := range split {
		if bytes += s.End - s.Start; i < shownSections || all {
			shown = append(shown, fmt.Sprintf("%s [%d, %d)", Escape(s.Path), s.Start, s.End))
		}
	}
	if len(shown) < len(split) {
		shown = append(shown, fmt.Sprint("and ", len(split)-len(shown), " more"))
	}
	return human.Size(bytes) + " from " + strings.Join(shown, ", ")
}
