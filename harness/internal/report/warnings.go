package report

import (
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
)

// addWarnings says what a reader must know before any figure.
func (p *page) addWarnings(run *result.Run, rows []rows.Row) {
	p.warnOfBoots(run)
	p.warnOfTables(run)
	p.warnOfRows(run, rows)
}

func (p *page) warnOfBoots(run *result.Run) {
	for _, boot := range run.Boots {
		switch {
		case boot.Counted:
			p.warn("EMULATED: these are counts of instructions, not time. They show that a cost exists, not its size.")
		case boot.Emulated:
			p.warn("EMULATED: these figures are QEMU's, and say nothing about any hardware.")
		case boot.Driver == "veth":
			p.warn("The ports are veths: these figures are this kernel's and this CPU's, and say nothing about a NIC.")
		}
		if busy := boot.CompetingCPU; busy != nil && *busy > 0.1 && !boot.Counted {
			p.warn("Other programs or the hypervisor took over a tenth of the CPU time during the trials; 'fwdbench doctor' looks for noise.")
		}
		if boot.Asked.Parameters() != "" && boot.NoKernelLog != "" {
			p.warn("The kernel's log could not be read, so a setting that it ignored may have gone unseen: %s.", boot.NoKernelLog)
		}
	}
}

func (p *page) warnOfTables(run *result.Run) {
	for _, t := range run.Tables {
		if run.IsSample(t) {
			p.warn("Only a sample of %d routes of %s was measured; the whole table may be slower, or not fit.", t.IPv4+t.IPv6, t.Name)
		}
		for _, note := range t.Notes {
			p.warn("%s: %s.", t.Name, note)
		}
		for _, why := range t.LeftOut {
			p.warn("Left out of %s: %s.", t.Name, why)
		}
	}
}

func (p *page) warnOfRows(run *result.Run, rows []rows.Row) {
	for _, row := range rows {
		if row.TesterFloor != nil {
			p.warn("The tester alone reads %d ns, which is not subtracted, and sends up to %.2f Mpps.",
				*row.TesterFloor, *row.TesterCeiling/1e6)
		}
		switch {
		case row.Status != result.OK:
		case row.Rounds < run.Profile.Rounds:
			p.warn("The run ended early: some figures rest on fewer than its %d rounds.", run.Profile.Rounds)
		case row.Value != nil && row.Rounds < analysis.MinRounds && !row.Basis().Metric.Exact && !run.Profile.CountInstructions:
			p.warn("An interval needs six rounds or more.")
		}
	}
}

func (p *page) warn(format string, args ...any) {
	if text := english.Sprintf(format, args...); !slices.Contains(p.Warnings, text) {
		p.Warnings = append(p.Warnings, text)
	}
}
