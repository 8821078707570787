package appendix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// A Machine is a device, over all its boots in a run.
type Machine struct {
	Device string
	Facts  []Fact
	Boots  []*figure.Figure // one of each
}

// A Fact has several values if the boots differ in it.
type Fact struct {
	Name   string
	Values []string
}

var facts = []struct {
	name string
	of   func(*result.Boot) string
}{
	{"Bed", func(b *result.Boot) string { return figure.Join(b.Bed, labelled("host", b.Host)) }},
	{"CPU", func(b *result.Boot) string { return describeCPU(b.Machine) }},
	{"Kernel", func(b *result.Boot) string { return b.Kernel }},
	{"Built by", func(b *result.Boot) string { return b.Compiler }},
	{"Tuning", func(b *result.Boot) string { return describeTuning(b.Machine) }},
	{"Ports", func(b *result.Boot) string { return cmp.Or(describePorts(b.Ports), b.Driver) }},
	{"Tester", func(b *result.Boot) string {
		return figure.Join(labelled("host", b.Tester.Host), b.Tester.CPU, labelled("Linux", b.Tester.Kernel))
	}},
	{"Tester's ports", func(b *result.Boot) string { return describePorts(b.TesterPorts) }},
	{"Other programs", func(b *result.Boot) string {
		if b.CompetingCPU == nil || b.Counted { // they cannot change a count
			return ""
		}
		return fmt.Sprintf("up to %.0f%% of the CPU time", 100**b.CompetingCPU)
	}},
}

// Machines describes the devices of one run.
func Machines(figures []*figure.Figure) (machines []Machine) {
	for _, device := range figure.Group(figures, func(f *figure.Figure) string { return f.Device }) {
		m := Machine{Device: device[0].Device}
		for _, boot := range figure.Group(device, func(f *figure.Figure) *result.Boot { return f.Boot }) {
			m.Boots = append(m.Boots, boot[0])
		}
		for _, fact := range facts {
			var values []string
			for _, f := range m.Boots {
				if v := fact.of(f.Boot); v != "" && !slices.Contains(values, v) {
					values = append(values, v)
				}
			}
			if values != nil {
				m.Facts = append(m.Facts, Fact{fact.name, values})
			}
		}
		machines = append(machines, m)
	}
	return machines
}

func labelled(label, value string) string {
	if value == "" || value == "(none)" { // a guest's host name
		return ""
	}
	return label + " " + value
}

func describeCPU(m result.Machine) string {
	parts := []string{m.CPU}
	if m.CPUs > 0 {
		parts = append(parts, figure.Count(m.CPUs, "logical CPU"))
	}
	if m.Hypervisor {
		parts = append(parts, "under a hypervisor")
	}
	return figure.Join(append(parts, labelled("microcode", m.Microcode))...)
}

func describeTuning(m result.Machine) string {
	var idle []string
	for _, state := range m.IdleStates {
		idle = append(idle, state.Name)
	}
	return figure.Join(labelled("governor", m.Governor), labelled("kHz", m.FrequencyKHz), labelled("boost", m.Boost), labelled("SMT", m.SMT),
		labelled("isolcpus", m.Isolated), labelled("nohz_full", m.NoHZFull), labelled("idle states", strings.Join(idle, " ")))
}

func describePorts(ports []result.Port) string {
	var lines []string
	for _, p := range ports {
		parts := []string{p.Driver, labelled("firmware", p.Firmware)}
		if result.LineRate(64, p) > 0 { // a virtual port's speed is made up
			parts = append(parts, figure.Quantity(float64(p.SpeedMbps)*1e6, "bit/s"))
		}
		if p.RXQueues > 0 {
			parts = append(parts, figure.Count(p.RXQueues, "receive queue"))
		}
		if p.NUMANode != nil {
			parts = append(parts, fmt.Sprint("NUMA node ", *p.NUMANode))
		}
		if c := p.Coalescing; c != nil {
			parts = append(parts, fmt.Sprintf("coalescing %d µs%s", c.RXUsecs, map[bool]string{true: " (adaptive)"}[c.AdaptiveRX]))
		}
		if p.Pause != nil {
			parts = append(parts, "pause frames "+map[bool]string{true: "on", false: "off"}[p.Pause.RX || p.Pause.TX])
		}
		lines = append(lines, p.Name+": "+figure.Join(parts...))
	}
	return strings.Join(lines, "\n")
}
