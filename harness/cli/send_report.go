package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

// A sendReport is what send prints about one direction.
type sendReport struct {
	TX string `json:"tx"`
	RX string `json:"rx"`
	trafficgen.Result
	latencyFigures
	Calibration *storedCalibration `json:"calibration"`
	Reverse     *sendReport        `json:"reverse,omitempty"`
}

// latencyFigures are in nanoseconds, and null where too few samples stand behind them.
type latencyFigures struct {
	Samples   int64  `json:"latency_samples"`
	Min       *int64 `json:"latency_min"`
	P50       *int64 `json:"latency_p50"`
	P90       *int64 `json:"latency_p90"`
	P99       *int64 `json:"latency_p99"`
	P999      *int64 `json:"latency_p99.9"`
	Max       *int64 `json:"latency_max"`
	Variation *int64 `json:"delay_variation"`
}

func newSendReport(config trafficgen.Config, r trafficgen.Result) sendReport {
	r.Pcap = nil
	return sendReport{TX: config.TX, RX: config.RX, Result: r, latencyFigures: newLatencyFigures(r.Latency)}
}

// known returns nil, which is null in JSON, for a figure that is not.
func known[T any](figure T, ok bool) *T {
	if !ok {
		return nil
	}
	return &figure
}

func newLatencyFigures(h trafficgen.Histogram) latencyFigures {
	return latencyFigures{
		Samples:   h.Count(),
		Min:       known(h.Quantile(0)),
		P50:       known(h.Quantile(0.5)),
		P90:       known(h.Quantile(0.9)),
		P99:       known(h.Quantile(0.99)),
		P999:      known(h.Quantile(0.999)),
		Max:       known(h.Quantile(1)),
		Variation: known(h.DelayVariation()),
	}
}

func (l latencyFigures) String() string {
	if l.Samples == 0 {
		return "no samples"
	}
	show := func(ns *int64) string {
		if ns == nil {
			return "-"
		}
		return time.Duration(*ns).String()
	}
	return fmt.Sprintf("min %s  p50 %s  p90 %s  p99 %s  p99.9 %s  max %s  variation %s",
		show(l.Min), show(l.P50), show(l.P90), show(l.P99), show(l.P999), show(l.Max), show(l.Variation))
}

// invalid returns the error with which the command ends, if any.
func (r sendReport) invalid() error {
	if r.Status != trafficgen.Invalid {
		return nil
	}
	return fmt.Errorf("invalid: %s", r.Reason)
}

func (r sendReport) heading(line lineFunc) {
	line("ports", "%s to %s", r.TX, r.RX)
	line("status", "%s", strings.TrimSuffix(fmt.Sprintf("%s: %s", r.Status, r.Reason), ": "))
}

func (r sendReport) lines(line lineFunc) {
	r.heading(line)
	engine := string(r.Engine)
	if r.ZeroCopy {
		engine += " zero-copy"
	}
	line("sent", "%s of %d bytes at %.0f pps, %s engine", counted(r.Sent, "frame"), r.FrameSize, r.Rate, engine)
	if r.Late > 0 {
		line("pacing", "%s left over 1µs late, the latest by %v", counted(r.Late, "frame"), r.Stall)
	}
	line("received", "%d", r.Received)
	line("lost", "%d (%.4g%%)", r.Lost, 100*float64(r.Lost)/float64(max(r.Sent, 1)))
	for _, rare := range []struct {
		label string
		count uint64
	}{
		{"tester drops", r.TesterDrops}, {"corrupted", r.Corrupted}, {"wrong next hop", r.WrongNextHop},
		{"duplicated", r.Duplicated}, {"reordered", r.Reordered}, {"TTL unchanged", r.TTLUnchanged}, {"foreign", r.Foreign},
	} {
		if rare.count > 0 {
			line(rare.label, "%d", rare.count)
		}
	}
	line("latency", "%s", r.latencyFigures)
	line("", "%s", r.latencySource())
	if r.Calibration != nil {
		line("tester", "%s", r.Calibration.brief())
	}
	if r.Reverse != nil {
		line("", "")
		r.Reverse.lines(line)
	}
}

func (r sendReport) latencySource() string {
	s := fmt.Sprintf("%s of %d bytes, %s timestamps", counted(uint64(r.Samples), "probe"), r.ProbeSize, r.Timestamps)
	if r.ClockError != 0 {
		s += fmt.Sprintf(" from two clocks, good to %v", r.ClockError)
	}
	if r.Unstamped > 0 {
		s += fmt.Sprintf("; %d more came back but were not stamped", r.Unstamped)
	}
	return s
}

func counted(n uint64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
