package analysis

const (
	// latencyFloor is the step of a software clock, and about what two routers that are built alike differ by.
	latencyFloor = 10

	frameWobble, lookupWobble = 0.01, 0.001

	// PartialLoss is the percentage of frames that a router may lose and still be said to forward them.
	PartialLoss = 0.5
)

// The metrics of frames.
var (
	LatencyP50     = Metric{Name: "latency_p50", Unit: "ns", Better: Lower, Headline: true, Floor: latencyFloor, Wobble: frameWobble}
	LatencyP99     = Metric{Name: "latency_p99", Unit: "ns", Better: Lower, Floor: latencyFloor, Tail: true, Scatter: 0.25}
	LatencyP999    = Metric{Name: "latency_p99.9", Unit: "ns", Better: Lower, Floor: latencyFloor, Tail: true, Scatter: 0.5}
	DelayVariation = Metric{Name: "delay_variation", Unit: "ns", Better: Lower, Floor: latencyFloor, Tail: true, Scatter: 0.5}
	Loss           = Metric{Name: "loss", Unit: "%", Better: Lower, Headline: true, Summary: Mean, Scatter: 0.5}
	OverloadLoss   = Metric{Name: "loss", Unit: "%", Better: Lower, Headline: true, Summary: Mean, Overload: true}
)

// The metrics of a throughput search. One lost frame decides NDR, so it scatters more than PDR.
var (
	PDR          = Metric{Name: "pdr", Unit: "pps", Better: Higher, Headline: true}
	PDRUpper     = Metric{Name: "pdr_upper", Unit: "pps", Better: Higher}
	PDRBitRate   = Metric{Name: "pdr_bps", Unit: "bit/s", Better: Higher}
	PDRLineShare = Metric{Name: "pdr_line_share", Unit: "%", Better: Higher}
	NDR          = Metric{Name: "ndr", Unit: "pps", Better: Higher, Headline: true, Scatter: 0.25}
	NDRUpper     = Metric{Name: "ndr_upper", Unit: "pps", Better: Higher, Scatter: 0.25}
	NDRBitRate   = Metric{Name: "ndr_bps", Unit: "bit/s", Better: Higher, Scatter: 0.25}
	NDRLineShare = Metric{Name: "ndr_line_share", Unit: "%", Better: Higher, Scatter: 0.25}
	CPUPerPacket = Metric{Name: "cpu_per_packet", Unit: "ns", Better: Lower, Wobble: frameWobble}
)

// The metrics of lookups. They follow the memory's speed, which drifts apart from the CPU's.
var (
	LookupLatency      = Metric{Name: "lookup_latency", Unit: "ns", Better: Lower, Headline: true, Scatter: 0.15}
	LookupLatencyShare = Metric{Name: "lookup_latency_share", Unit: "%", Better: Lower, Scatter: 0.15}

	// These are of independent lookups, which the CPU overlaps.
	LookupP50    = Metric{Name: "lookup_p50", Unit: "ns", Better: Lower, Headline: true, Scatter: 0.15, Wobble: lookupWobble}
	LookupP95    = Metric{Name: "lookup_p95", Unit: "ns", Better: Lower, Scatter: 0.25, Tail: true}
	LookupCycles = Metric{Name: "lookup_cycles", Unit: "cycles", Better: Lower, Scatter: 0.15}
	LookupRate   = Metric{Name: "lookup_rate", Unit: "lookups/s", Better: Higher, Scatter: 0.15}
	LookupShare  = Metric{Name: "lookup_share", Unit: "%", Better: Lower, Scatter: 0.15}
)

// The metrics of changing routes.
var (
	ChurnLoss      = Metric{Name: "churn_loss", Unit: "%", Better: Lower, Headline: true, Summary: Mean, Scatter: 0.5}
	ConvergenceP50 = Metric{Name: "convergence_p50", Unit: "ns", Better: Lower, Scatter: 0.25, Wobble: frameWobble}
	ConvergenceP99 = Metric{Name: "convergence_p99", Unit: "ns", Better: Lower, Scatter: 0.5, Tail: true}
	ResolutionP50  = Metric{Name: "resolution_p50", Unit: "ns", Better: Lower, Scatter: 0.25, Wobble: frameWobble}
	ResolutionP99  = Metric{Name: "resolution_p99", Unit: "ns", Better: Lower, Scatter: 0.5, Tail: true}
	ClockError     = Metric{Name: "clock_error", Unit: "ns", Better: Lower, Summary: Highest, Tail: true}
	UpdateRate     = Metric{Name: "update_rate", Unit: "updates/s", Better: Higher, Scatter: 0.15}
)

// The metrics of installing a table.
var (
	InstallRate       = Metric{Name: "install_rate", Unit: "routes/s", Better: Higher, Headline: true, Scatter: 0.15}
	RoutesOffloaded   = Metric{Name: "routes_offloaded", Unit: "routes", Better: Higher, Headline: true, Exact: true}
	RoutesTrapped     = Metric{Name: "routes_trapped", Unit: "routes", Better: Lower, Headline: true, Exact: true}
	RoutesFailed      = Metric{Name: "routes_failed", Unit: "routes", Better: Lower, Exact: true}
	OverflowSoftware  = Metric{Name: "overflow_software", Unit: "%", Better: Lower, Summary: Mean}
	OverflowDropped   = Metric{Name: "overflow_dropped", Unit: "%", Better: Lower, Summary: Mean}
	OverflowMisrouted = Metric{Name: "overflow_misrouted", Unit: "%", Better: Lower, Summary: Mean}
)
