package console

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/troupe-mr/troupe/client"
	"github.com/troupe-mr/troupe/internal/human"
)

// A gauge works out the rate of a stage, from the last moment before it was seen to move.
type gauge struct {
	client.StageStatus
	from, to  time.Time
	fromShare float64
}

func (g *gauge) update(stage client.StageStatus, now time.Time) {
	finished, first := g.finished(), g.Tasks == 0
	if g.StageStatus = stage; first || g.share() <= g.fromShare {
		g.from, g.fromShare = now, g.share()
	}
	if !finished || !g.finished() {
		g.to = now
	}
}

// windsDown reports whether all of a stage's attempts have gone at once with nothing done, as when its job is ending. The bar then stays where it got to.
func (g gauge) windsDown(stage client.StageStatus) bool {
	return stage.Running == 0 && stage.DoneBytes < g.DoneBytes && stage.Done == g.Done && stage.FailedAttempts == g.FailedAttempts
}

func (g gauge) finished() bool { return g.Tasks > 0 && g.Done == g.Tasks }

// share goes by tasks where there are no bytes.
func (g gauge) share() float64 {
	if g.Bytes == 0 {
		return float64(g.Done) / float64(max(g.Tasks, 1))
	}
	return float64(g.DoneBytes) / float64(g.Bytes)
}

func (g gauge) sharePerSecond() float64 {
	if g.to.Sub(g.from) < 10*time.Millisecond {
		return 0
	}
	return max(g.share()-g.fromShare, 0) / g.to.Sub(g.from).Seconds()
}

// percent keeps 100 for a stage that has finished.
func (g gauge) percent() string {
	if g.finished() {
		return "100%"
	}
	return fmt.Sprint(min(int(100*g.share()), 99), "%")
}

func (g gauge) amount() string {
	if g.Bytes == 0 {
		return ""
	} else if g.finished() {
		return human.Size(g.Bytes)
	}
	return human.Size(g.DoneBytes) + " of " + human.Size(g.Bytes)
}

func (g gauge) speed() string {
	if bytes := int64(g.sharePerSecond() * float64(g.Bytes)); bytes > 0 {
		return human.Size(bytes) + "/s"
	}
	return ""
}

func (g gauge) left() string {
	switch rate := g.sharePerSecond(); {
	case g.finished():
		return "done"
	case g.Running == 0 && g.Done == 0:
		return "waiting"
	case rate == 0:
		return ""
	default:
		return (time.Duration(min((1-g.share())/rate, 1e9)+1) * time.Second).String() + " left"
	}
}

func (g gauge) remarks() string { return tasksOf(g.StageStatus) }

func tasksOf(stage client.StageStatus) string {
	text := fmt.Sprint(stage.Done, "/", stage.Tasks)
	if stage.FailedAttempts > 0 {
		text += fmt.Sprintf(" (%d failed)", stage.FailedAttempts)
	}
	if stage.Note != "" && stage.Running > 0 {
		text += ": " + fmt.Sprintf("%.60s", Escape(stage.Note))
	}
	return text
}

func (g gauge) bar(cells int) string {
	cells = max(cells, 0)
	filled := int(g.share() * float64(cells))
	if os.Getenv("NO_COLOR") != "" {
		return strings.Repeat("━", filled) + strings.Repeat("·", cells-filled)
	}
	colour := "36"
	if g.finished() {
		colour = "32"
	}
	return "\x1b[" + colour + "m" + strings.Repeat("━", filled) + "\x1b[0;2m" + strings.Repeat("─", cells-filled) + "\x1b[0m"
}
