package analysis

const (
	// LatencyFloor is the step of a software clock, and about what two routers that are built alike differ by.
	LatencyFloor = 10

	// FrameWobble is the Wobble of the instructions that a frame takes.
	FrameWobble = 0.01

	// FullLine is the percentage of the line rate from which the cable is what limits a router.
	FullLine = 99

	// PartialLoss is the percentage of frames that a router may lose and still be said to forward them.
	PartialLoss = 0.5
)

// The metrics of frames, which several measurements have.
var (
	LatencyP50  = Metric{Name: "latency_p50", Unit: "ns", Better: Lower, Headline: true, Floor: LatencyFloor, Wobble: FrameWobble}
	LatencyP99  = Metric{Name: "latency_p99", Unit: "ns", Better: Lower, Floor: LatencyFloor, Tail: true, Scatter: 0.25}
	LatencyP999 = Metric{Name: "latency_p99.9", Unit: "ns", Better: Lower, Floor: LatencyFloor, Tail: true, Scatter: 0.5}
	Loss        = Metric{Name: "loss", Unit: "%", Better: Lower, Headline: true, Summary: Mean, Scatter: 0.5}
)
