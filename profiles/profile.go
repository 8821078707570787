// Package profiles reads and checks profiles: the YAML files that say what to
// measure. The lists in a profile multiply into a matrix of cells.
package profiles

// A Profile says what to measure. Its JSON keys are those of the YAML file.
type Profile struct {
	Name string `json:"name"` // by default the file's

	Bed          Bed      `json:"bed"`
	Tables       []string `json:"tables"` // files, or "synthetic:" names
	Sample       int      `json:"sample"` // at most this many routes of each table; 0 for all
	Families     []int    `json:"families"`
	Paths        []string `json:"paths"`
	Destinations []string `json:"destinations"`
	WorkingSet   int      `json:"working_set"` // distinct destinations
	FrameSizes   []int    `json:"frame_sizes"` // bytes, with the FCS
	Measure      []string `json:"measure"`
	Rounds       int      `json:"rounds"`
	Probes       int      `json:"probes"`     // in each latency trial
	ProbeRate    int      `json:"probe_rate"` // per second
	Lookups      int      `json:"lookups"`    // in each lookup trial
	Seed         int      `json:"seed"`

	// Boots is as listed, or else the product of the keys kernels, cpus and mitigations.
	Boots             []Boot `json:"boots"`
	CountInstructions bool   `json:"count_instructions"` // in a guest, in place of time

	Tuning Tuning `json:"tuning,omitzero"`
}

// A Bed says where the tester and the router live.
type Bed struct {
	Kind   string `json:"kind"`
	Device string `json:"device,omitempty"` // a guest's NIC or switch
}

// defaults holds the value of every key that a profile may leave out.
func defaults() Profile {
	return Profile{
		Bed:          Bed{Kind: "namespaces"},
		Tables:       []string{"synthetic:full-view"},
		Families:     []int{4, 6},
		Paths:        []string{"kernel"},
		Destinations: []string{"random"},
		WorkingSet:   50_000,
		FrameSizes:   []int{64},
		Measure:      []string{"latency"},
		Rounds:       10,
		Probes:       4096,
		ProbeRate:    100_000,
		Lookups:      50_000,
		Seed:         1,
	}
}

// schema binds each key to its place in p and to the values it may take.
func schema(p *Profile, boots *bootLists) map[string]setter {
	return map[string]setter{
		"bed.kind":           single(&p.Bed.Kind, oneOf("namespaces", "vm")),
		"bed.device":         single(&p.Bed.Device, oneOf("virtio", "rocker", "veth")),
		"name":               single(&p.Name, profileName),
		"kernels":            list(&boots.kernels, kernelName),
		"cpus":               list(&boots.cpus, cpuModel),
		"mitigations":        list(&boots.mitigations, mitigationSetting),
		"boots":              bootBlocks(&p.Boots),
		"count_instructions": single(&p.CountInstructions, yesOrNo),
		"tables":             list(&p.Tables, tableName),
		"sample":             single(&p.Sample, between(0, 20_000_000)),
		"families":           list(&p.Families, family),
		"paths":              list(&p.Paths, oneOf("kernel", "xdp-fib", "switchdev")),
		"destinations":       list(&p.Destinations, oneOf("one", "sweep", "random", "zipf")),
		"working_set":        single(&p.WorkingSet, between(1, 1_000_000)),
		"frame_sizes":        list(&p.FrameSizes, between(64, 9018)),
		"measure":            list(&p.Measure, oneOf("latency", "lookup")),
		"rounds":             single(&p.Rounds, between(1, 1000)),
		"probes":             single(&p.Probes, between(10, 1_000_000)),
		"probe_rate":         single(&p.ProbeRate, between(1, 1_000_000)),
		"lookups":            single(&p.Lookups, between(1000, 10_000_000)),
		"seed":               single(&p.Seed, between(0, 1<<53)),
	}
}
