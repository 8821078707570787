package result

import (
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
)

// lost returns the cell's mean loss in percent, and the rounds in which it lost more
// than a working router does. Those are none unless the mean is too much as well.
func (o *outcome) lost() (percent float64, lossyRounds int) {
	tolerated := analysis.PartialLoss
	if o.cell.LoadPercent > 0 {
		tolerated = max(tolerated, float64(o.run.Profile.Throughput.PartialLoss))
	}
	var shares []float64
	for _, t := range o.trials {
		if t.Status != OK || t.Frames == nil {
			continue
		}
		if share, ok := loss(t); ok {
			if shares = append(shares, share); share > tolerated {
				lossyRounds++
			}
		}
	}
	if lossyRounds == 0 {
		return 0, 0
	}
	if percent = analysis.Mean.Of(shares); percent <= tolerated {
		return percent, 0
	}
	return percent, lossyRounds
}

// losesFrames spoils a latency: a router that drops what it would have had to queue looks fast.
func (o *outcome) losesFrames() string {
	percent, rounds := o.lost()
	if rounds == 0 {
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

// losesBelowNDR spoils a search whose rates the router did not keep at half of them
// or less. As in the search, one bad trial among several does not decide.
func (o *outcome) losesBelowNDR() string {
	want := place(o.cell)
	want.Measure = LoadedLatency
	for _, loaded := range o.all {
		if want.LoadPercent = loaded.cell.LoadPercent; want.LoadPercent > 50 || place(loaded.cell) != want {
			continue
		}
		if percent, rounds := loaded.lost(); rounds > 1 || rounds == 1 && len(loaded.trials) == 1 {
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
