package harness

import (
	"fmt"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// judge makes a trial of what the tester and the router each saw. It counts
// only if both stand behind it.
func judge(path string, frames trafficgen.Result, counted offload.Counters) result.Trial {
	evidence := offload.Evidence{Sent: int64(frames.Sent), Returned: int64(frames.Received + frames.Corrupted), Counters: counted}
	by, contradiction := evidence.Judge(path)
	t := result.Trial{
		Status: result.Status(frames.Status), Reason: frames.Reason,
		ForwardedBy: by, Evidence: &evidence, Frames: &frames,
	}
	switch {
	case contradiction != nil && (frames.Status == trafficgen.OK || frames.Received+frames.Corrupted == 0):
		t.Status, t.Reason = result.Invalid, contradiction.Error()
	case contradiction != nil:
		t.Status, t.Reason = result.Invalid, fmt.Sprintf("%v; also, %s", contradiction, frames.Reason)
	case frames.Status == trafficgen.OK && frames.Latency.Count() == 0:
		t.Status, t.Reason = result.Failed, "frames came back, but the tester's ports gave them no timestamps"
	}

	// Findings hold no counts, so that those of all rounds read as one.
	for _, f := range []struct {
		frames  uint64
		finding string
	}{
		{frames.TTLUnchanged, "The device leaves the TTL unchanged, where a router must lower it."},
		{frames.Duplicated, "Some frames came back more than once."},
		{frames.Reordered, "Some frames came back out of order."},
	} {
		if f.frames > 0 {
			t.Findings = append(t.Findings, f.finding)
		}
	}
	return t
}
