package offload

import "fmt"

// A Forwarder is who moved the frames, as the evidence shows it.
type Forwarder string

// The forwarders.
const (
	Hardware Forwarder = "hardware"
	XDP      Forwarder = "xdp"
	TC       Forwarder = "tc"
	Kernel   Forwarder = "kernel"
	Mixed    Forwarder = "mixed"
	Unknown  Forwarder = "unknown"
)

// Evidence sets the tester's count of a trial's frames beside the router's.
type Evidence struct {
	Sent     int64 `json:"sent"`
	Returned int64 `json:"returned"` // distinct frames that came back, in whatever state
	Counters       // during the trial
}

// Judge says who forwarded on a path of this kind, which path names. It returns
// an error with the cause unless that was the kind's forwarder, and nobody else.
// An external path leaves no evidence: its forwarder is Unknown, and that is no error.
func (k Kind) Judge(path string, e Evidence) (Forwarder, error) {
	if k.External {
		return Unknown, nil
	}
	if err := e.Devlink.check(k.Forwarder); err != nil {
		return Unknown, err
	}
	if e.Returned == 0 {
		return Unknown, fmt.Errorf("none of %d frames came back; %s", e.Sent, e.account())
	}
	by := e.forwarder()
	switch {
	case by != k.Forwarder:
		return by, fmt.Errorf("the %s path did not forward these frames: %d came back; %s", path, e.Returned, e.account())
	case by == Hardware && e.DeviceCounts && e.DeviceForwarded < e.Returned:
		return Unknown, fmt.Errorf("%d frames came back, but the device counted only %d; %s", e.Returned, e.DeviceForwarded, e.account())
	case e.KernelForwarded+e.XDPRedirected+e.TCRedirected > e.Sent+e.slack():
		return by, fmt.Errorf("the router forwarded other traffic too: %d frames were sent; %s", e.Sent, e.account())
	}
	return by, nil
}

// JudgeChurn is Judge for a trial in which routes changed. Up to unrouted of the
// frames that came back may have met no route at first: one for each changed
// route that nothing covers.
func (k Kind) JudgeChurn(path string, e Evidence, unrouted int64) (Forwarder, error) {
	if raced := e.KernelForwarded; k.racesUpdates && raced <= min(e.XDPPassed, unrouted) {
		e.Returned, e.KernelForwarded = e.Returned-raced, 0
	}
	return k.Judge(path, e)
}

func (e Evidence) forwarder() Forwarder {
	switch kernel, xdp, tc := e.KernelForwarded, e.XDPRedirected, e.TCRedirected; {
	case kernel >= e.Returned && xdp == 0 && tc == 0:
		return Kernel
	case xdp >= e.Returned && kernel == 0 && tc == 0:
		return XDP
	case tc >= e.Returned && kernel == 0 && xdp == 0:
		return TC
	case kernel != 0 || xdp != 0 || tc != 0:
		return Mixed
	case e.CPUReceived >= 0 && e.CPUReceived <= e.slack():
		return Hardware
	}
	// Flat forwarding counters prove nothing while the CPU sees the frames:
	// a bridge, tc or a foreign XDP program may have moved them.
	return Unknown
}

// slack allows for control traffic, but never so much that it could move a p99.
func (e Evidence) slack() int64 { return min(e.Returned/200, 100) }

func (e Evidence) account() string {
	s := fmt.Sprintf("the router's CPU saw %d, its kernel forwarded %d", e.CPUReceived, e.KernelForwarded)
	if e.XDPRedirected != 0 || e.XDPPassed != 0 {
		s += fmt.Sprintf(", XDP redirected %d and passed %d up to the stack", e.XDPRedirected, e.XDPPassed)
	}
	if e.TCRedirected != 0 {
		s += fmt.Sprintf(", tc redirected %d", e.TCRedirected)
	}
	return s
}
