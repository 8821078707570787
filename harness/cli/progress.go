package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress prints a line for each step, and on a terminal a bar for the rounds.
// It draws only when told, so that nothing wakes up during a trial.
type progress struct {
	out     *os.File
	started time.Time
	bar     *progressbar.ProgressBar
}

func newProgress(out *os.File) *progress { return &progress{out: out, started: time.Now()} }

func (p *progress) show(step string, done, total int) {
	if total == 0 || !term.IsTerminal(int(p.out.Fd())) {
		p.end()
		fmt.Fprintf(p.out, "%5.1fs  %s\n", time.Since(p.started).Seconds(), step)
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions(total,
			progressbar.OptionSetWriter(p.out), progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(true), progressbar.OptionSetWidth(30))
	}
	p.bar.Describe(fmt.Sprintf("%-26s", step))
	_ = p.bar.Set(done) // a bar that cannot be drawn is no reason to stop
}

func (p *progress) end() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
