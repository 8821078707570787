// Package result stores runs.
//
// A run directory holds run.json, which says what was to be measured and where,
// and trials.jsonl, with one line for each measurement. All else is derived.
package result

import (
	"time"

	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/profiles"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// A Run is a run directory in memory. Without Trials it is run.json.
type Run struct {
	Format  int              `json:"format"`
	Version string           `json:"version"` // of the fwdbench that measured
	Started time.Time        `json:"started"`
	Profile profiles.Profile `json:"profile"` // resolved: with defaults, overrides and the seed
	Lab     *profiles.Lab    `json:"lab,omitempty"`
	Tables  []Table          `json:"tables"`
	Paths   []Path           `json:"paths"`
	Boots   []Boot           `json:"boots"`
	Cells   []Cell           `json:"cells"`

	Trials []Trial `json:"-"`
}

// A Table identifies the routes that were installed, after sampling.
type Table struct {
	Name     string   `json:"name"`
	Checksum string   `json:"checksum"`
	IPv4     int      `json:"ipv4"`
	IPv6     int      `json:"ipv6"`
	Source   int      `json:"source_routes,omitempty"` // of both families, before sampling
	LeftOut  []string `json:"left_out,omitempty"`      // routes of the source that must not be loaded, and why
	Notes    []string `json:"notes,omitempty"`         // what its reader passed over
}

// IsSample reports whether a table of the run is only a part of the one that it is named for.
func (r *Run) IsSample(t Table) bool {
	if t.Source > 0 {
		return t.IPv4+t.IPv6 < t.Source
	}
	return r.Profile.Sample > 0 && t.IPv4+t.IPv6 >= r.Profile.Sample
}

// A Path is a way to forward, with what is true of its kind.
type Path struct {
	Name    string            `json:"name"` // as cells have it
	Kind    string            `json:"kind"`
	Options map[string]string `json:"options,omitempty"`

	Forwarder string `json:"forwarder"`          // who moves the frames if the path works
	Baseline  bool   `json:"baseline,omitempty"` // other paths are compared with it
	UsesFIB   bool   `json:"uses_fib,omitempty"` // its routes are in the kernel's FIB
	External  bool   `json:"external,omitempty"` // somebody else has configured the router
}

// Path returns the path of that name. It is zero for a cell that has none.
func (r *Run) Path(name string) Path {
	for _, p := range r.Paths {
		if p.Name == name {
			return p
		}
	}
	return Path{}
}

// A Boot is a device with one kernel, CPU and mitigation setting.
type Boot struct {
	Device   string        `json:"device"`
	Bed      string        `json:"bed"`
	Asked    profiles.Boot `json:"asked"`
	Emulated bool          `json:"emulated"`
	Counted  bool          `json:"counted"` // its clock counts instructions, not nanoseconds

	// The rest is known once it has booted.
	Machine
	Driver      string  `json:"driver"`
	Firmware    string  `json:"firmware"`
	Cores       int     `json:"cores"` // that forward; 0 if not known
	Ports       []Port  `json:"ports,omitempty"`
	Tester      Machine `json:"tester"`
	TesterPorts []Port  `json:"tester_ports,omitempty"`

	// CompetingCPU is the share of CPU time, from 0 to 1, that went to other
	// programs during the trials: the highest of the machines and of the visits.
	CompetingCPU *float64 `json:"competing_cpu"`

	// Calibration is the tester with no router in the way, where the bed allows that.
	Calibration *trafficgen.Calibration `json:"calibration,omitempty"`
}

// What a cell can measure.
const (
	Latency       = "latency"
	Lookup        = "lookup"
	Throughput    = "throughput"
	LoadedLatency = "loaded-latency"
	LossCurve     = "loss-curve"
	Churn         = "churn"
	Install       = "install"
	Capacity      = "capacity"
)

// A Cell is one combination from the profile's matrix.
type Cell struct {
	Name            string `json:"name"` // unique in its run
	Boot            int    `json:"boot"` // index in Run.Boots
	Measure         string `json:"measure"`
	Table           string `json:"table"`
	Family          int    `json:"family"`
	Destinations    string `json:"destinations"`
	WorkingSet      int    `json:"working_set"`          // distinct destinations
	WorkingSetLimit int    `json:"working_set_limit"`    // as the profile asked
	Path            string `json:"path,omitempty"`       // not of a lookup
	FrameSize       int    `json:"frame_size,omitempty"` // where frames are measured
	offload.Variant
	LookupCell
	LoadCell
}

// A Status says whether a figure may be used.
type Status string

// The statuses. Only OK comes with every figure.
const (
	OK               Status = "ok"
	Unsupported      Status = "unsupported"       // the device or host cannot do it
	Invalid          Status = "invalid"           // the evidence contradicts the figure
	Failed           Status = "failed"            // it could not be measured
	GeneratorLimited Status = "generator-limited" // the tester could not keep up

	// These are of rows alone, and are never stored.
	Lossy       Status = "lossy"        // the router lost too many frames; only the loss is given
	NotMeasured Status = "not-measured" // the run has not come to it
)

// A Trial is one measurement of one cell.
type Trial struct {
	Cell     string    `json:"cell"`
	Round    int       `json:"round"` // from 1
	Time     time.Time `json:"time"`
	Status   Status    `json:"status"`
	Reason   string    `json:"reason,omitempty"`
	Findings []string  `json:"findings,omitempty"` // what the device did oddly

	// Resume counts how often the run had been resumed. Each time has a fresh bed.
	Resume int `json:"resume,omitempty"`
	// Reference is how long a fixed piece of work took on the router's machine, just before and after.
	Reference time.Duration `json:"reference_ns,omitempty"`

	// Sample is the number of routes that stood in for a table which did not fit.
	Sample int `json:"sample,omitempty"`
	// CheckedAddresses is how many at the edges of routes went the right way before any was timed.
	CheckedAddresses int `json:"checked_addresses,omitempty"`

	Installed   *offload.Installed `json:"installed,omitempty"`
	ForwardedBy offload.Forwarder  `json:"forwarded_by,omitempty"`
	Evidence    *offload.Evidence  `json:"evidence,omitempty"`
	Frames      *trafficgen.Result `json:"frames,omitempty"`
	LookupTrial
	Search   *SearchTrial   `json:"search,omitempty"`
	Load     *LoadTrial     `json:"load,omitempty"`
	Churn    *ChurnTrial    `json:"churn,omitempty"`
	Capacity *CapacityTrial `json:"capacity,omitempty"`

	// Values holds figures by metric name, for a measurement that needs no field of its own.
	Values map[string]float64 `json:"values,omitempty"`
}

// Measured reports whether the trial holds a measurement, good or bad, and not
// only the reason why there is none.
func (t Trial) Measured() bool {
	return t.Frames != nil || t.Lookups != nil || t.Installed != nil || t.Search != nil || t.Churn != nil || len(t.Values) > 0
}

// A ChurnTrial is what happened while routes changed. The trial's Frames are
// those to the routes that did not.
type ChurnTrial struct {
	Updates int           `json:"updates"` // withdrawals and announcements
	Took    time.Duration `json:"took_ns"` // until the kernel had accepted them

	// Watched routes were sent frames. Each gives a sample of Convergence, from its
	// announcement until a frame was back by the new next hop, and one of
	// Resolution, the most by which that overstates the router's time.
	Watched     int                  `json:"watched"`
	Convergence trafficgen.Histogram `json:"convergence"`
	Resolution  trafficgen.Histogram `json:"resolution"`
	// ClockError bounds a further error either way, where router and tester have two clocks.
	ClockError time.Duration `json:"clock_error_ns"`
}

// A CapacityTrial counts frames that were sent to routes drawn evenly from a table
// that did not fit.
type CapacityTrial struct {
	Sent      uint64 `json:"sent"`
	Software  uint64 `json:"software"` // the kernel forwarded them in the path's place
	Dropped   uint64 `json:"dropped"`
	Misrouted uint64 `json:"misrouted"` // they came back by the wrong next hop
}
