package result

// LoadCell holds the dimensions that only a measurement under load has.
type LoadCell struct {
	Cores       int `json:"cores,omitempty"`        // of the router
	LoadPercent int `json:"load_percent,omitempty"` // of PDR, or on a loss curve of the highest rate
}

// A SearchTrial is one search for a router's throughput.
type SearchTrial struct{}

// A LoadTrial is what a trial under a steady load has beside its frames.
type LoadTrial struct{}

// LoadRow holds the fields that only rows measured under load have.
type LoadRow struct {
	LoadPercent *int     `json:"load_percent"`
	AtLeast     bool     `json:"at_least"`   // the value is the generator's limit; the router does more
	LineRate    *float64 `json:"line_rate"`  // frames a second of this size, where the port has a real speed
	CPUBusy     *float64 `json:"cpu_busy"`   // share of the router's cores' time at PDR, from 0 to 1
	Departures  []string `json:"departures"` // from RFC 2544 and RFC 8219
}

var throughputMeasure, loadedLatencyMeasure, lossCurveMeasure measure
