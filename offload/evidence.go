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

// Judge says who forwarded. It returns an error with the cause unless that was
// the forwarder of the named path, and nobody else.
func (e Evidence) Judge(path string) (Forwarder, error) {
	if err := e.Devlink.check(pathKinds[path].forwarder); err != nil {
		return Unknown, err
	}
	if e.Returned == 0 {
		return Unknown, fmt.Errorf("none of %d frames came back; %s", e.Sent, e.account())
	}
	by := e.forwarder()
	switch want := pathKinds[path].forwarder; {
	case by != want:
		return by, fmt.Errorf("the %s path did not forward these frames: %d came back; %s", path, e.Returned, e.account())
	case by == Hardware && e.DeviceCounts && e.DeviceForwarded < e.Returned:
		return Unknown, fmt.Errorf("%d frames came back, but the device counted only %d; %s", e.Returned, e.DeviceForwarded, e.account())
	case e.KernelForwarded+e.XDPRedirected+e.TCRedirected > e.Sent+e.slack():
		return by, fmt.Errorf("the router forwarded other traffic too: %d frames were sent; %s", e.Sent, e.account())
	}
	return by, nil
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
