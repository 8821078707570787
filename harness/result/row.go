package result

// A Row is one metric of one cell. A number is nil where nothing was measured,
// and a text is empty where it does not apply.
type Row struct {
	Cell    string   `json:"cell"`
	Measure string   `json:"measure"`
	Metric  string   `json:"metric"`
	Value   *float64 `json:"value"`
	Low     *float64 `json:"low"` // of the 95% interval
	High    *float64 `json:"high"`
	Unit    string   `json:"unit"`

	Baseline  string   `json:"baseline"` // the cell compared with
	Delta     *float64 `json:"delta"`    // this minus that, round by round
	DeltaLow  *float64 `json:"delta_low"`
	DeltaHigh *float64 `json:"delta_high"`

	Status   Status   `json:"status"`
	Reason   string   `json:"reason"`
	Findings []string `json:"findings"`
	Caveat   string   `json:"caveat"` // what the bed does to this figure

	Path         string `json:"path"`
	ForwardedBy  string `json:"forwarded_by"`
	Family       int    `json:"family"`
	Table        string `json:"table"`
	Routes       *int   `json:"routes"`
	FrameSize    *int   `json:"frame_size"`
	Destinations string `json:"destinations"`
	WorkingSet   int    `json:"working_set"`
	Load         *int   `json:"load"` // offered beside the probes, in frames a second
	Cores        *int   `json:"cores"`
	Timestamps   string `json:"timestamps"`
	Rounds       int    `json:"rounds"` // that were measured
	XDPMode      string `json:"xdp_mode"`

	WorkingSetLimit int    `json:"working_set_limit"` // as the profile asked
	FIBRule         bool   `json:"fib_rule"`
	IgnoreLinkdown  bool   `json:"ignore_linkdown"`
	NextHop         string `json:"next_hop"` // "up" or "down"

	LookupRow
	LoadRow

	// The tester over a direct link, with 64-byte frames. Never subtracted.
	TesterFloor   *int64   `json:"tester_floor"`   // median latency, in ns
	TesterCeiling *float64 `json:"tester_ceiling"` // frames a second

	Started     string `json:"started"` // tells the rows of several runs apart
	Device      string `json:"device"`
	Host        string `json:"host"`
	Bed         string `json:"bed"`
	Driver      string `json:"driver"`
	Firmware    string `json:"firmware"`
	Kernel      string `json:"kernel"`
	CPU         string `json:"cpu"`
	Mitigations string `json:"mitigations"`
	Emulated    bool   `json:"emulated"`

	// What the kernel made of the mitigation setting; nil where that is not known.
	SwitchedOff []string `json:"switched_off"` // that the default boot has on
	StillOn     []string `json:"still_on"`
}
