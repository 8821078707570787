package search

import (
	"fmt"
	"math"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

// A Trial is one load and what became of it.
type Trial struct {
	Load     float64 // as asked for
	Duration time.Duration
	Attempt  int // from 1; higher after void trials at this load
	Frames   trafficgen.Result
}

// Rate is what was really sent. A sender that started late reads a little fast,
// and gets no credit for that.
func (t Trial) Rate() float64 { return min(t.Frames.Rate, t.Load) }

// Void says why the trial tells nothing about a loss ratio, or is empty.
func (t Trial) Void(lossRatio float64) string {
	f := t.Frames
	if math.IsInf(t.Load, 1) {
		return "it had no pace"
	}
	if why := f.Unsteady(t.Load); why != "" {
		return why
	}
	if !t.exceeds(lossRatio) && t.mostLost() > lossRatio {
		return fmt.Sprintf("the tester itself dropped %d of %d frames", f.TesterDrops, f.Sent)
	}
	if lossRatio > 0 && f.Lost == 1 && t.exceeds(lossRatio) {
		return fmt.Sprintf("one lost frame in %d is too few to tell a ratio", f.Sent)
	}
	return ""
}

func (t Trial) exceeds(lossRatio float64) bool {
	return float64(t.Frames.Lost)/float64(max(t.Frames.Sent, 1)) > lossRatio
}

// mostLost is the loss ratio if the router would have lost all that the tester dropped.
func (t Trial) mostLost() float64 {
	return float64(t.Frames.Lost+t.Frames.TesterDrops) / float64(max(t.Frames.Sent, 1))
}

// forwarded returns the frames a second that were seen to come through.
func (t Trial) forwarded() float64 { return t.Rate() * (1 - t.mostLost()) }
