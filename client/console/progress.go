package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/troupe-mr/troupe/client"
)

const (
	// A job that is over at once shows no progress.
	barDelay = 300 * time.Millisecond
	// Plain lines come further apart as the job goes on, so that a long one does not flood its log.
	leastLineInterval, mostLineInterval = time.Second, time.Minute
	// A narrower terminal does without these columns.
	widthForSpeed, widthForAmount = 60, 80
	mostBarCells                  = 40
)

// A Progress shows a job while it runs: in bars if standard error is a terminal, and otherwise in plain lines.
type Progress struct {
	quiet, announce, terminal bool
	began, printed            time.Time

	// showing guards what is printed. It is taken before mu, which the bars take to draw themselves.
	showing  sync.Mutex
	stopped  bool
	status   client.Status
	lastLine string
	bars     []*mpb.Bar

	mu     sync.Mutex
	gauges []gauge
}

// NewProgress returns one that must be stopped. With announce set it first prints the job's id.
func (p *Printer) NewProgress(announce bool) *Progress {
	terminal := term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"
	progress := &Progress{quiet: p.Quiet, announce: announce, terminal: terminal, began: time.Now(), printed: time.Now()}
	time.AfterFunc(barDelay, progress.tick)
	return progress
}

// tick keeps the rates true of a job that has no news.
func (p *Progress) tick() {
	p.showing.Lock()
	defer p.showing.Unlock()
	if p.status.ID != "" {
		p.show(p.status)
	}
	if !p.stopped {
		time.AfterFunc(time.Second, p.tick)
	}
}

// Update takes the job's latest status.
func (p *Progress) Update(s client.Status) {
	p.showing.Lock()
	defer p.showing.Unlock()
	p.show(s)
}

func (p *Progress) show(s client.Status) {
	now := time.Now()
	p.mu.Lock()
	stages := inOrder(s.Stages)
	if p.status = s; p.gauges == nil && len(stages) > 0 {
		p.gauges = make([]gauge, len(stages))
	}
	for i, stage := range stages {
		if s.State == client.Succeeded || s.State == client.Running && !p.gauges[i].windsDown(stage) {
			p.gauges[i].update(stage, now)
		}
	}
	p.mu.Unlock()
	if p.announce && !p.quiet {
		fmt.Fprintln(&stderr, "following job", s.ShortID())
	}
	switch p.announce = false; {
	case p.quiet || p.stopped || s.State != client.Running:
	case p.terminal && p.bars == nil && now.Sub(p.began) >= barDelay:
		p.addBars(stages)
	case !p.terminal && now.Sub(p.printed) >= min(max(now.Sub(p.began)/10, leastLineInterval), mostLineInterval):
		p.printLine(now)
	}
}

func (p *Progress) printLine(now time.Time) {
	var stages []string
	for _, g := range p.gauges {
		stages = append(stages, strings.Join(strings.Fields(fmt.Sprint(g.Name, " ", g.percent(), " ", g.amount(), " ", g.speed(), " ", g.left(), " ", g.remarks())), " "))
	}
	if line := strings.Join(append(stages, benched(p.status)...), "; "); line != p.lastLine {
		p.printed, p.lastLine = now, line
		fmt.Fprintln(&stderr, line)
	}
}

func (p *Progress) addBars(stages []client.StageStatus) {
	screen := stderr.join()
	width, _, _ := term.GetSize(int(os.Stderr.Fd()))
	for i, stage := range stages {
		latest := func() gauge {
			p.mu.Lock()
			defer p.mu.Unlock()
			return p.gauges[i]
		}
		column := func(text func(gauge) string, width int) decor.Decorator {
			return decor.Any(func(decor.Statistics) string { return text(latest()) }, decor.WC{W: width, C: decor.DSyncSpace})
		}
		fill := mpb.BarFillerFunc(func(w io.Writer, at decor.Statistics) error {
			_, err := io.WriteString(w, latest().bar(min(at.AvailableWidth, mostBarCells)))
			return err
		})
		columns := []decor.Decorator{column(gauge.percent, 4)}
		if width >= widthForAmount {
			columns = append(columns, column(gauge.amount, 18))
		}
		if width >= widthForSpeed {
			columns = append(columns, column(gauge.speed, 10))
		}
		columns = append(columns, column(gauge.left, 10), decor.Any(func(decor.Statistics) string { return "  " + latest().remarks() }, decor.WCSyncWidthR))
		// The echo of a key, such as ^C, has moved the cursor.
		name := decor.Meta(decor.Name(stage.Name, decor.WCSyncWidthR), func(text string) string { return "\r" + text })
		bar, err := screen.Add(0, fill, mpb.PrependDecorators(name), mpb.AppendDecorators(columns...))
		if err == nil {
			p.bars = append(p.bars, bar)
		}
	}
	if p.bars == nil {
		stderr.leave()
	}
}

// Stop leaves the bars as they stand, and returns the last status.
func (p *Progress) Stop() client.Status {
	p.showing.Lock()
	defer p.showing.Unlock()
	p.stopped = true
	for _, bar := range p.bars {
		bar.Abort(false)
	}
	if p.bars != nil {
		stderr.leave()
	}
	if !p.quiet {
		stderr.endLine()
	}
	return p.status
}

// inOrder puts the stages that sample first, as they run first.
func inOrder(stages []client.StageStatus) (ordered []client.StageStatus) {
	for _, samples := range []bool{true, false} {
		for _, stage := range stages {
			if stage.Samples == samples {
				ordered = append(ordered, stage)
			}
		}
	}
	return ordered
}

func benched(s client.Status) (notes []string) {
	for _, node := range s.Benched {
		notes = append(notes, "benched "+node)
	}
	return notes
}
