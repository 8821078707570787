package harness

import (
	"fmt"

	"github.com/fwdbench/fwdbench/harness/internal/otg"
	"github.com/fwdbench/fwdbench/harness/internal/store"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/profiles"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// judge makes a trial of what the tester and the router each saw. It counts
// only if both stand behind it.
func judge(path string, frames trafficgen.Result, counted offload.Counters) result.Trial {
	if path == profiles.External { // there is the tester's word alone, and so no forwarder
		return judgeFrames(frames)
	}
	evidence := offload.Evidence{Sent: int64(frames.Sent), Returned: int64(frames.Received + frames.Corrupted), Counters: counted}
	kind, _ := offload.KindOf(path)
	by, contradiction := kind.Judge(path, evidence)
	t := judgeFrames(frames)
	t.ForwardedBy, t.Evidence = string(by), store.Evidence(evidence)
	switch {
	case contradiction == nil:
	case t.Status == result.OK || evidence.Returned == 0 && evidence.CPUReceived >= evidence.Sent: // the cabling is not at fault
		t.Status, t.Reason = result.Invalid, contradiction.Error()
	default:
		t.Status, t.Reason = result.Invalid, fmt.Sprintf("%v; also, %s", contradiction, t.Reason)
	}
	return t
}

// judgeFrames makes a trial of what the tester saw.
func judgeFrames(frames trafficgen.Result) result.Trial {
	t := result.Trial{Status: result.Status(frames.Status), Reason: frames.Reason, ForwardedBy: result.ByUnknown, Frames: store.Frames(frames)}
	if t.Status == result.OK && frames.Latency.Count() == 0 {
		t.Status, t.Reason = result.Failed, "frames came back, but the tester's ports gave them no timestamps"
	}

	if frames.Engine == otg.Engine {
		t.Findings = append(t.Findings, countedOnly)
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
