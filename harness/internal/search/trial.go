package search

import (
	"math"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

const (
	// MaxAttempts is how often one trial is run if the tester keeps stalling in it.
	MaxAttempts = 3
	// rateTolerance is the share of its rate that a trial may miss and still count as at that rate.
	rateTolerance = 0.01
	// A load with more than this share of its frames in bursts is not the steady one that was asked for.
	maxBunched = 0.1
)

// A Trial is one steady load and what became of it.
type Trial struct {
	Asked    float64
	Duration time.Duration
	Attempt  int // from 1
	Frames   trafficgen.Result

	faltered bool // the tester fell short of a rate that it has kept before
}

// Rate is that asked for, unless the tester fell short of it.
func (t Trial) Rate() float64 {
	if t.short() {
		return t.Frames.Rate
	}
	return t.Asked
}

func (t Trial) short() bool { return t.Frames.Rate < t.Asked*(1-rateTolerance) }

// forwarded returns the frames a second that the router let through.
func (t Trial) forwarded() float64 {
	return t.Rate() * (1 - float64(t.Frames.Lost)/float64(max(t.Frames.Sent, 1)))
}

// stalled reports whether the loss is within the ratio, but for frames that the
// sender was late with and then sent in a burst.
func (t Trial) stalled(lossRatio float64) bool {
	return float64(t.Frames.Lost) <= lossRatio*float64(t.Frames.Sent)+float64(t.Frames.Bunched)
}

func (t Trial) unsteady() bool { return float64(t.Frames.Bunched) > maxBunched*float64(t.Frames.Sent) }

// A verdict is what a trial says about a target.
type verdict int

const (
	void    verdict = iota // nothing
	passed                 // the router can take this rate
	failed                 // it cannot
	unknown                // the tester dropped too many frames itself, or sent too many in bursts, to tell
)

func (t Trial) verdict(of target) verdict {
	f := t.Frames
	// A shorter trial condemns a rate once it has lost what the longer may lose in all.
	shorter := t.Duration < of.duration
	allowed := of.lossRatio * float64(f.Sent) * max(1, float64(of.duration)/float64(t.Duration))
	doubtful := shorter || t.Attempt < MaxAttempts // it can yet be tried again

	lossy, unpaced := float64(f.Lost) > allowed, math.IsInf(t.Asked, 1)
	inBursts := float64(f.Lost) <= allowed+float64(f.Bunched)
	oneOfFew := f.Lost == 1 && of.lossRatio > 0 // too few frames to tell a ratio
	excusable := lossy && !unpaced && (inBursts || oneOfFew)

	switch {
	case shorter && (!lossy || unpaced):
		return void
	case doubtful && (t.faltered || excusable):
		return void
	case lossy && (unpaced || inBursts && t.unsteady()): // its peaks may be far above its rate
		return unknown
	case lossy:
		return failed
	case t.surelyWithin(allowed):
		return passed
	case doubtful && f.Bunched > 0:
		return void
	}
	return unknown
}

// surelyWithin holds even if the router would have lost all that the tester dropped.
func (t Trial) surelyWithin(allowed float64) bool {
	return t.Frames.Sent > 0 && float64(t.Frames.Lost+t.Frames.TesterDrops) <= allowed
}
