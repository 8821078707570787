// Package profiles reads and checks profiles: the YAML files that say what to
// measure. The lists in a profile multiply into a matrix of cells.
package profiles

import "maps"

// A Profile says what to measure. Its JSON keys are those of the YAML file.
type Profile struct {
	Name string `json:"name"` // by default the file's

	Bed          Bed        `json:"bed"`
	Tables       []string   `json:"tables"` // files, or "synthetic:" names
	Sample       int        `json:"sample"` // at most this many routes of each table; 0 for all
	Families     []int      `json:"families"`
	Paths        []PathSpec `json:"paths"`
	Destinations []string   `json:"destinations"`
	WorkingSets  []int      `json:"working_set"` // distinct destinations
	FrameSizes   []int      `json:"frame_sizes"` // bytes, with the FCS
	Measure      []string   `json:"measure"`
	Rounds       int        `json:"rounds"`
	Probes       int        `json:"probes"`     // in each latency trial
	ProbeRate    int        `json:"probe_rate"` // per second
	Seed         int        `json:"seed"`

	// How the kernel's lookup is set up.
	FIBRules       []bool   `json:"fib_rule"`        // a custom rule exists
	IgnoreLinkdown []bool   `json:"ignore_linkdown"` // the sysctl ignore_routes_with_linkdown
	NextHops       []string `json:"next_hop"`        // "up", or "down" with a second route behind it

	Lookup
	Throughput Throughput `json:"throughput,omitzero"`
	Churn      Churn      `json:"churn,omitzero"`

	// Settings holds, by path, how the device is to be set while that path forwards.
	Settings map[string]Settings `json:"settings,omitempty"`

	// Boots is as listed, or else the product of the keys kernels, cpus and mitigations.
	Boots             []Boot `json:"boots"`
	CountInstructions bool   `json:"count_instructions"` // in a guest, in place of time

	Tuning Tuning `json:"tuning,omitzero"`
}

// A Bed says where the tester and the router live.
type Bed struct {
	Kind    string   `json:"kind"`
	Devices []string `json:"device,omitempty"` // a guest's NICs or switches, which take turns
}

// defaults holds the value of every key that a profile may leave out.
func defaults() Profile {
	return Profile{
		Bed:          Bed{Kind: "namespaces"},
		Tables:       []string{"synthetic:full-view"},
		Families:     []int{4, 6},
		Paths:        []PathSpec{Plain("kernel")},
		Destinations: []string{"random"},
		WorkingSets:  []int{50_000},
		FrameSizes:   []int{64},
		Measure:      []string{"latency"},
		Rounds:       10,
		Probes:       4096,
		ProbeRate:    100_000,
		Seed:         1,

		FIBRules:       []bool{false},
		IgnoreLinkdown: []bool{false},
		NextHops:       []string{"up"},

		Lookup:     defaultLookup(),
		Throughput: defaultThroughput(),
		Churn:      defaultChurn(),
	}
}

// schema binds each key to its place in p and to the values it may take.
func (l Loader) schema(p *Profile, boots *bootLists) map[string]setter {
	setters := map[string]setter{
		"bed.kind":           single(&p.Bed.Kind, oneOf("namespaces", "vm")),
		"bed.device":         list(&p.Bed.Devices, oneOf("virtio", "rocker", "veth", "netdevsim")),
		"name":               single(&p.Name, profileName),
		"kernels":            list(&boots.kernels, kernelName),
		"cpus":               list(&boots.cpus, cpuModel),
		"mitigations":        list(&boots.mitigations, mitigationSetting),
		"boots":              bootBlocks(&p.Boots),
		"count_instructions": single(&p.CountInstructions, yesOrNo),
		"tables":             list(&p.Tables, tableName),
		"sample":             single(&p.Sample, between(0, 20_000_000)),
		"families":           list(&p.Families, family),
		"paths":              l.paths(&p.Paths, false),
		"destinations":       list(&p.Destinations, oneOf("one", "sweep", "random", "zipf")),
		"working_set":        list(&p.WorkingSets, between(1, 1_000_000)),
		"frame_sizes":        list(&p.FrameSizes, between(64, 9018)),
		"measure":            list(&p.Measure, known(l.Measurements)),
		"rounds":             single(&p.Rounds, between(1, 1000)),
		"probes":             single(&p.Probes, between(10, 1_000_000)),
		"probe_rate":         single(&p.ProbeRate, between(1, 1_000_000)),
		"fib_rule":           list(&p.FIBRules, yesOrNo),
		"ignore_linkdown":    list(&p.IgnoreLinkdown, yesOrNo),
		"next_hop":           list(&p.NextHops, oneOf("up", "down")),
		"seed":               single(&p.Seed, between(0, 1<<53)),
	}
	maps.Copy(setters, tuningSchema(&p.Tuning))
	maps.Copy(setters, lookupSchema(&p.Lookup))
	maps.Copy(setters, throughputSchema(&p.Throughput))
	maps.Copy(setters, churnSchema(&p.Churn))
	return setters
}
