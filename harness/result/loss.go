package result

import (
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
)

// lostShare returns the cell's loss in percent, and whether that is more than a working router's.
func (o *outcome) lostShare(how analysis.Summary) (percent float64, tooMuch bool) {
	var shares []float64
	for _, t := range o.trials {
		if t.Status == OK && t.Frames != nil && t.Frames.Sent > 0 {
			share, _ := loss(t)
			shares = append(shares, share)
		}
	}
	if shares == nil {
		return 0, false
	}
	tolerated := analysis.PartialLoss
	if o.cell.LoadPercent > 0 {
		tolerated = max(tolerated, float64(o.run.Profile.Throughput.PartialLoss))
	}
	percent = how.Of(shares)
	return percent, percent > tolerated
}

// losesFrames spoils a latency: a router that drops what it would have had to queue looks fast.
func (o *outcome) losesFrames() string {
	percent, tooMuch := o.lostShare(analysis.Mean)
	if !tooMuch {
		return ""
	}
	when := "while idle"
	if o.cell.LoadPercent > 0 {
		when = fmt.Sprintf("at %d%% of its PDR", o.cell.LoadPercent)
	} else if o.cell.Measure == Churn {
		when = "while routes changed"
	}
	return fmt.Sprintf("the router lost %.3g%% of the frames %s, and the latency of the rest would flatter it", percent, when)
}

// losesBelowNDR spoils a search whose rates the router did not keep, in most rounds, at half of them or less.
func (o *outcome) losesBelowNDR() string {
	want := place(o.cell)
	want.Measure = LoadedLatency
	for _, loaded := range o.all {
		if want.LoadPercent = loaded.cell.LoadPercent; want.LoadPercent > 50 || place(loaded.cell) != want {
			continue
		}
		if percent, tooMuch := loaded.lostShare(analysis.Median); tooMuch {
			return fmt.Sprintf("the router lost %.3g%% of the frames at %d%% of the PDR that the search found, so it does not keep that rate",
				percent, want.LoadPercent)
		}
	}
	return ""
}

// withholdIfLossy is for a latency in a cell whose other figures hold in spite of loss.
func withholdIfLossy(o *outcome, row *Row) {
	if why := o.losesFrames(); why != "" && row.Status == OK {
		row.Status, row.Reason = Lossy, why
		row.withhold()
	}
}
