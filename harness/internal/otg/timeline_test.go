package otg

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

func TestTimelineTakesNoFrameInFlightForLost(t *testing.T) {
	for _, tt := range []struct {
		name    string
		missing []int64 // at each second, and after the drain
		lost    []uint64
	}{
		{"no loss", []int64{40, 55, 38, 41, 0}, []uint64{0, 0, 0, 0, 0}},
		{"receivers that are read later", []int64{-40, -55, 960, 945, 1000}, []uint64{0, 0, 1000, 0, 0}},
		{"one event", []int64{40, 55, 1038, 1041, 1000}, []uint64{0, 0, 1000, 0, 0}},
		{"in the first second", []int64{1040, 1055, 1038, 1041, 1000}, []uint64{1000, 0, 0, 0, 0}},
		{"in the last", []int64{40, 40, 40, 40, 1000}, []uint64{0, 0, 0, 0, 1000}},
		{"too few to place", []int64{40, 55, 41, 44, 3}, []uint64{0, 0, 0, 0, 0}},
	} {
		h := history{started: time.Now(), duration: 5 * time.Second}
		for n, missing := range tt.missing {
			sent := int64(n+1) * 10_000
			h.readings = append(h.readings, reading{
				counters: counters{sent: uint64(sent), received: uint64(sent - missing)}, asked: h.started.Add(time.Duration(n+1)*time.Second + time.Millisecond),
			})
		}
		intervals, _ := h.timeline(time.Second, true)
		var lost []uint64
		for n, i := range intervals {
			if lost = append(lost, i.Lost); i.Start != time.Duration(n)*time.Second || i.Length != time.Second || i.Sent != 10_000 {
				t.Errorf("%s: %+v", tt.name, i)
			}
		}
		if !slices.Equal(lost, tt.lost) {
			t.Errorf("%s: lost %v, want %v", tt.name, lost, tt.lost)
		}
	}
}

// timelineOf gives that of a reading a second, at 10,000 frames a second.
func timelineOf(missing []uint64, readingTakes time.Duration) ([]trafficgen.Interval, uint64) {
	h := history{started: time.Now(), duration: time.Duration(len(missing)) * time.Second}
	for n, m := range missing {
		sent, at := uint64(n+1)*10_000, h.started.Add(time.Duration(n+1)*time.Second)
		h.readings = append(h.readings, reading{counters: counters{sent: sent, received: sent - m}, asked: at, answered: at.Add(readingTakes)})
	}
	return h.timeline(time.Second, true)
}

// One interval loses 400 frames, and any of the readings before the last has one frame in flight.
func TestTimelineMisplacesOnlyTheFramesInFlight(t *testing.T) {
	const readings, loss = 6, 400
	for _, takes := range []time.Duration{time.Millisecond, 50 * time.Millisecond} {
		for at := range readings {
			for inFlight := range uint64(1 << (readings - 1)) {
				missing := make([]uint64, readings)
				for n := range missing {
					if missing[n] = inFlight >> n & 1; n >= at {
						missing[n] += loss
					}
				}
				intervals, resolution := timelineOf(missing, takes)
				for n, i := range intervals {
					if within := min(resolution, 1); n != at && i.Lost > within || n == at && max(i.Lost, loss)-min(i.Lost, loss) > within {
						t.Errorf("%v missing, read in %s, give %d lost in interval %d, to within %d", missing, takes, i.Lost, n, resolution)
					}
				}
			}
		}
	}
}

// Any interval may lose frames, and any reading but the last has up to 10 in flight.
func TestTimelineMisplacesNoMoreThanItsResolution(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		var lost, missing []uint64
		var total uint64
		for left := 3 + random.IntN(4); left > 0; left-- {
			loss := []uint64{0, 0, 0, 0, 3, 400, 10_000}[random.IntN(7)]
			total += loss
			lost, missing = append(lost, loss), append(missing, total)
			if left > 1 && loss < 10_000 {
				missing[len(missing)-1] += random.Uint64N(2) * random.Uint64N(11)
			}
		}
		intervals, resolution := timelineOf(missing, time.Millisecond)
		for n, i := range intervals {
			if max(i.Lost, lost[n])-min(i.Lost, lost[n]) > resolution {
				t.Fatalf("%v lost and %v missing give %d in interval %d, to within %d", lost, missing, i.Lost, n, resolution)
			}
		}
	}
}

// A reading takes 1 ms, in which 10 frames are sent. No reading shows a fall.
func TestTimelineTakesNoFrameInFlightForTheStartOfALoss(t *testing.T) {
	for _, tt := range []struct {
		missing, lost []uint64
		resolution    uint64
	}{
		{[]uint64{1, 400, 400}, []uint64{0, 400, 0}, 12},
		{[]uint64{0, 9, 400, 400}, []uint64{0, 0, 400, 0}, 20},
		{[]uint64{0, 50, 400, 400}, []uint64{0, 50, 350, 0}, 11},
		{[]uint64{0, 1, 12, 12}, []uint64{0, 0, 12, 0}, 12},
		{[]uint64{0, 1, 1, 400, 400}, []uint64{0, 1, 0, 399, 0}, 11},
		{[]uint64{0, 2, 4, 6, 6}, []uint64{0, 2, 2, 2, 0}, 11},
		{[]uint64{0, 9, 10_009, 10_009}, []uint64{0, 9, 10_000, 0}, 11}, // an outage leaves no room for them
		{[]uint64{0, 400, 400, 800, 800}, []uint64{0, 400, 0, 400, 0}, 11},
	} {
		intervals, resolution := timelineOf(tt.missing, time.Millisecond)
		if resolution != tt.resolution || !slices.EqualFunc(intervals, tt.lost, func(i trafficgen.Interval, want uint64) bool { return i.Lost == want }) {
			t.Errorf("%v missing give %+v, to within %d", tt.missing, intervals, resolution)
		}
	}
}

func TestTimelineHasNewMaximaThatCanBeTrue(t *testing.T) {
	const ms = time.Millisecond
	for _, tt := range []struct{ maxima, want []time.Duration }{
		{[]time.Duration{ms, ms, 3 * ms}, []time.Duration{ms, 0, 3 * ms}},
		{[]time.Duration{ms, ms, 85 * time.Second}, []time.Duration{0, 0, 0}}, // two clocks that drift past each other
	} {
		h := history{started: time.Now(), duration: 3 * time.Second}
		for n, longest := range tt.maxima {
			sent, at := uint64(n+1)*100, h.started.Add(time.Duration(n+1)*time.Second)
			h.readings = append(h.readings, reading{
				counters: counters{sent: sent, received: sent}, asked: at, answered: at,
				latency: trafficgen.LatencySummary{Count: sent, Mean: 1, Max: float64(longest)},
			})
		}
		intervals, _ := h.timeline(time.Second, true)
		if !slices.EqualFunc(intervals, tt.want, func(i trafficgen.Interval, want time.Duration) bool { return i.LatencyMax == want }) {
			t.Errorf("maxima of %v give %+v", tt.maxima, intervals)
		}
	}
}

func TestReportTakesBackALossThatWasInFlight(t *testing.T) {
	lost := map[time.Duration]uint64{}
	l := load{interval: time.Second, plan: trafficgen.Plan{Report: func(_ int, i trafficgen.Interval) { lost[i.Start] = i.Lost }}}
	h := history{started: time.Now(), duration: time.Minute}
	for n, missing := range []uint64{0, 500, 0} {
		sent := uint64(n+1) * 10_000
		h.readings = append(h.readings, reading{counters: counters{sent: sent, received: sent - missing}, asked: h.started.Add(time.Duration(n+1) * time.Second)})
		if h.report(0, l); len(lost) != n+1 || lost[time.Second] != missing {
			t.Errorf("after reading %d: %v", n, lost)
		}
	}
}

func TestALongLoadDoesNotHideTwoClocks(t *testing.T) {
	for mean, usable := range map[time.Duration]bool{200 * time.Millisecond: true, 20 * time.Second: false} {
		h := history{started: time.Now().Add(-time.Hour)}
		h.readings = []reading{{answered: time.Now(), latency: latency{Mean: float64(mean), Max: float64(mean)}.of(1)}}
		if why := h.noLatency(); (why == "") != usable {
			t.Errorf("a mean of %v: %q", mean, why)
		}
	}
}
