package otg

import (
	"cmp"
	"testing"
	"time"
)

// simulate reads the counters of a generator that was asked for 14.88 Mpps, and
// sends all those frames at its own rate.
func simulate(rate float64, refresh, answerTakes time.Duration, tellsRate bool) *history {
	const total, startTakes = 14.88e6 * 5, 300 * time.Millisecond
	h := &history{started: time.Unix(0, 0), duration: limitDuration}
	for at := startTakes; h.last().sent < total; at += answerTakes + pollInterval {
		r := reading{asked: h.started.Add(at), answered: h.started.Add(at + answerTakes)}
		counted := (at + answerTakes/2).Truncate(refresh)
		r.sent = uint64(min(rate*max(counted-startTakes, 0).Seconds(), total))
		if tellsRate { // over the last second
			r.sendRate = min(float64(r.sent), rate)
		}
		h.readings = append(h.readings, r)
	}
	return h
}

func TestLimitIsNeverAboveWhatWasSent(t *testing.T) {
	const ms = time.Millisecond
	for _, tt := range []struct {
		name                 string
		refresh, answerTakes time.Duration
		tellsRate            bool
		error                float64 // at most, and downwards
	}{
		{"fresh counters", 0, ms, false, 0.01},
		{"counters a second old", time.Second, ms, false, 0.01},
		{"a slow API", time.Second, 700 * ms, true, 0},
		{"a slow API that gives no rate", time.Second, 700 * ms, false, 0.3},
		{"counters only at the end", 7 * time.Second, ms, true, 0.3},
	} {
		for _, rate := range []float64{3e6, 12e6, 14.5e6, 14.88e6} {
			limit := simulate(rate, tt.refresh, tt.answerTakes, tt.tellsRate).limit()
			if got := cmp.Or(float64(limit), 14.88e6); got > rate || got < rate*(1-tt.error) {
				t.Errorf("%s: %.0f frames a second read as %.0f", tt.name, rate, got)
			}
			if rate == 14.88e6 && tt.error <= rateTolerance && limit != 0 {
				t.Errorf("%s: a generator that kept the rate has the limit %d", tt.name, limit)
			}
		}
	}
}
