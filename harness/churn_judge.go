package harness

import (
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/store"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// judge makes a trial whose frames are those to untouched routes, and whose
// evidence covers all.
func (r *churnRound) judge(path string) result.Trial {
	steady, changing := r.frames.Steady, r.frames.Changing
	all, counted := steady, r.counted
	all.Sent, all.Received, all.Corrupted = all.Sent+changing.Sent, all.Received+changing.Received, all.Corrupted+changing.Corrupted

	// XDP passes a frame without a route up to the stack, which may have the route
	// a moment later. That can happen once to each route that nothing covers.
	if raced := counted.KernelForwarded; path == "xdp-fib" && raced <= min(counted.XDPPassed, int64(r.uncovered), int64(changing.Received)) {
		all.Received, counted.KernelForwarded = all.Received-uint64(raced), 0
	}
	t := judge(path, all, counted)
	t.Frames = store.Frames(steady)
	t.Evidence.Returned += r.counted.KernelForwarded - counted.KernelForwarded
	t.Evidence.KernelForwarded = r.counted.KernelForwarded

	var fault error
	t.Churn, fault = r.convergence()
	switch {
	case t.Status == result.Invalid:
	case changing.Status == trafficgen.Invalid && changing.Received+changing.Corrupted > 0:
		t.Status, t.Reason = result.Invalid, "to the changed routes, "+changing.Reason
	case fault != nil:
		t.Status, t.Reason = result.Invalid, fault.Error()
	}
	return t
}

// convergence sets each sighting against its announcement. The error names a
// route whose frames contradict the updates.
func (r *churnRound) convergence() (_ *result.ChurnTrial, fault error) {
	var times, resolutions []int64
	var missed []trafficgen.Change
	for i, s := range r.frames.Sightings {
		took := s.By - r.clocks.byTester(r.updates.Announced[r.watched[i]])
		switch {
		case !s.Seen:
			missed = append(missed, r.changes[i])
		case took < -r.clocks.doubt():
			fault = fmt.Errorf("a frame for %s took the new next hop %v before its route was announced", r.changes[i].Addr, -took)
		default:
			// The route took effect after its last frame without it, and after its announcement.
			resolution := min(s.By-s.After, took+r.clocks.doubt())
			times, resolutions = append(times, int64(max(took, 0))), append(resolutions, int64(resolution))
		}
	}
	if len(missed) > 0 {
		fault = fmt.Errorf("%d of %d watched routes did not forward by their new next hop within churn.timeout, such as that for %s",
			len(missed), len(r.changes), missed[0].Addr)
	}
	return &result.ChurnTrial{
		Updates: 2 * len(r.routes), Took: r.updates.Took, Watched: len(r.changes),
		Convergence: trafficgen.NewHistogram(times...), Resolution: trafficgen.NewHistogram(resolutions...),
		ClockError: r.clocks.doubt(),
	}, fault
}
