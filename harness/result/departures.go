package result

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fwdbench/fwdbench/profiles"
)

// What RFC 2544 and RFC 8219 ask for.
const (
	standardTrial   = 60 * time.Second
	standardDrain   = 2 * time.Second
	standardLatency = 120 * time.Second
	standardRepeats = 20
	standardStep    = 10 // percent, on a loss curve
)

var standardSizes = []int{64, 128, 256, 512, 1024, 1280, 1518}

// departures lists where a profile does less than the standards ask. It is empty, not nil, if nowhere.
func departures(p *profiles.Profile, family int) []string {
	list, t := []string{}, p.Throughput
	add := func(departs bool, format string, args ...any) {
		if departs {
			list = append(list, fmt.Sprintf(format, args...))
		}
	}
	shorter := func(what string, is profiles.Duration, standard time.Duration) {
		add(time.Duration(is) < standard, "%s %g s, not %g s", what, time.Duration(is).Seconds(), standard.Seconds())
	}

	shorter("trials last", t.Duration, standardTrial)
	shorter("the wait for late frames is", t.Drain, standardDrain)
	missing := missingSizes(p.FrameSizes, family)
	add(missing != nil, "no frames of %s bytes", strings.Join(missing, ", "))
	add(p.Rounds < standardRepeats, "%d of %d repeats", p.Rounds, standardRepeats)

	if slices.Contains(p.Measure, LoadedLatency) {
		shorter("latency trials last", t.LatencyDuration, standardLatency)
		add(t.PartialLoss > 0 || !slices.Contains(t.Loads, 100), "latency is not taken at the no-drop rate")
	} else {
		add(true, "no latency under load")
	}
	if slices.Contains(p.Measure, LossCurve) {
		add(t.CurveStep > standardStep, "the loss curve has steps of %d%%, not %d%%", t.CurveStep, standardStep)
	} else {
		add(true, "no loss curve")
	}
	return list
}

func missingSizes(sizes []int, family int) (missing []string) {
	for _, size := range standardSizes {
		// The smallest IPv6 frame that holds a probe stands for the first.
		raised := family == 6 && size == 64 && slices.ContainsFunc(sizes, func(s int) bool { return s <= 78 })
		if !raised && !slices.Contains(sizes, size) {
			missing = append(missing, fmt.Sprint(size))
		}
	}
	return missing
}
