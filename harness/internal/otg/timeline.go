package otg

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/trafficgen"
)

// awaitReading returns when the next is due. While a load with intervals is sent, that is at
// the end of each. If the plan's Stop comes first, the load ends there.
func (l load) awaitReading(ctx context.Context, histories []history, stop func() error) error {
	started, duration := histories[0].started, histories[0].duration
	elapsed := time.Since(started)
	if l.interval == 0 || elapsed >= duration {
		return sleep(ctx, pollInterval)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(min(l.interval-elapsed%l.interval, duration-elapsed)):
		return nil
	case <-l.plan.Stop:
	}
	for i := range histories {
		histories[i].duration = min(time.Since(started), duration)
	}
	return stop()
}

// timeline makes intervals of the readings, and returns the frames by which it may misplace a loss.
//
// The frames that a reading lacks are those lost so far, and those in flight or not yet counted. Lost frames
// stay lost, so the most by which that number ever falls shows how large the rest can be. Only a
// rise beyond that, and one that lasts, is put down to an interval. With final, the last reading is exact.
// A loss can hide such a fall, so the resolution is never finer than the frames that leave during a reading.
func (h *history) timeline(interval time.Duration, final bool) (intervals []trafficgen.Interval, resolution uint64) {
	var missing, meanwhile []int64
	var earlier reading
	var start time.Duration
	longest, timed := 0.0, h.noLatency() == ""
	for n, r := range h.readings {
		elapsed := r.asked.Sub(h.started)
		end := elapsed.Truncate(interval / 10)
		if n == len(h.readings)-1 && final {
			end = h.duration
		} else if elapsed >= h.duration { // the last interval takes in the drain
			continue
		}
		i := trafficgen.Interval{Start: start, Length: end - start, Sent: r.sent - min(earlier.sent, r.sent)}
		if timed && r.latency.Max > longest { // the generator keeps only that of the whole load
			longest, i.LatencyMax = r.latency.Max, time.Duration(r.latency.Max)
		}
		intervals, meanwhile = append(intervals, i), append(meanwhile, r.sentMeanwhile(i))
		missing, earlier, start = append(missing, int64(r.sent)-int64(r.received)), r, end
	}

	noise, lasting := noiseOf(missing, final), int64(math.MaxInt64)
	for n := len(missing) - 1; n >= 0; n-- {
		lasting = min(lasting, missing[n])
		missing[n] = lasting
	}
	placed, last := int64(0), -1
	for n, lost := range missing {
		fresh := lost - placed
		if n+1 < len(missing) && fresh <= meanwhile[n] {
			if rise := missing[n+1] - lost; rise > fresh && uint64(fresh+rise) <= intervals[n+1].Sent {
				continue // likely in flight, and part of the next interval's loss
			}
		}
		if fresh > noise {
			intervals[n].Lost = min(uint64(fresh), intervals[n].Sent)
			placed, last = placed+int64(intervals[n].Lost), n
		}
	}
	if final && last >= 0 { // what the noise hid of it
		i := &intervals[last]
		i.Lost = min(i.Lost+uint64(min(missing[len(missing)-1]-placed, noise)), i.Sent)
	}
	if len(missing) == 0 || missing[len(missing)-1] <= 0 {
		return intervals, uint64(noise)
	}
	return intervals, uint64(mostMoved(intervals, missing) + max(noise, slices.Max(meanwhile)))
}

// mostMoved returns the most by which the loss of an interval differs from the rise of the missing frames in it.
func mostMoved(intervals []trafficgen.Interval, missing []int64) (most int64) {
	var before int64
	for n, i := range intervals {
		moved := int64(i.Lost) - (max(missing[n], 0) - before)
		most, before = max(most, moved, -moved), max(missing[n], 0)
	}
	return most
}

// sentMeanwhile returns the frames that may leave, at the rate of i, between the reading of two ports.
func (r reading) sentMeanwhile(i trafficgen.Interval) int64 {
	took := min(max(r.answered.Sub(r.asked), 0), i.Length)
	return 1 + int64(float64(i.Sent)*float64(took)/float64(max(i.Length, 1)))
}

// noiseOf returns how many of a reading's missing frames may not be lost.
func noiseOf(missing []int64, final bool) (noise int64) {
	var most int64
	for _, m := range missing {
		most = max(most, m)
		noise = max(noise, 2*(most-m)) // a rise that a loss follows shows as no fall
	}
	// The frames that are always in flight show as a fall only at the end, and only if no loss hides it.
	if n := len(missing); n > 0 && !final || n > 1 && missing[n-1] > missing[n-2] {
		noise += max(slices.Min(missing), 0)
	}
	return noise
}

// report tells the plan of the newest interval, and again of any that later readings have changed.
func (h *history) report(stream int, l load) {
	if l.plan.Report == nil || h.last().asked.Sub(h.started) >= h.duration {
		return
	}
	intervals, _ := h.timeline(l.interval, false)
	for n, i := range intervals {
		if n >= len(h.reported) || i != h.reported[n] {
			l.plan.Report(stream, i)
		}
	}
	h.reported = intervals
}
