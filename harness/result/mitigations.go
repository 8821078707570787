package result

import (
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/mitigation"
)

const changedNothing = "This setting changed nothing on this CPU and kernel, so it tells nothing about what mitigations cost."

// defaultBoot returns the index of the boot that differs from this one only in
// having the default mitigations, or -1.
func (r *Run) defaultBoot(boot int) int {
	b := r.Boots[boot]
	if b.Asked.Parameters() == "" {
		return -1
	}
	b.Asked.Mitigations = "default"
	return slices.IndexFunc(r.Boots, func(other Boot) bool { return other.Device == b.Device && other.Asked == b.Asked })
}

// describeMitigations says what the kernel made of the setting. Only the default
// boot can tell a mitigation that was switched off from one that was never on.
func (r *Run) describeMitigations(row *Row, boot int) {
	booted := r.Boots[boot].Vulnerabilities
	if len(booted) == 0 {
		return
	}
	row.StillOn = append([]string{}, mitigation.StillOn(booted)...)
	if r.Boots[boot].Asked.Mitigations == "default" {
		row.SwitchedOff = []string{}
	}
	if i := r.defaultBoot(boot); i >= 0 && len(r.Boots[i].Vulnerabilities) > 0 {
		byDefault := r.Boots[i].Vulnerabilities
		row.SwitchedOff = append([]string{}, mitigation.SwitchedOff(byDefault, booted)...)
		if row.Status == OK && len(mitigation.Changed(byDefault, booted)) == 0 {
			row.Findings = append(row.Findings, changedNothing)
		}
	}
}

// mitigationCost turns a row that is compared with the default boot into the
// cost of what its setting switched off.
func mitigationCost(row Row, baseline *outcome) Row {
	if slices.Contains(row.Findings, changedNothing) {
		row.withhold()
		row.Reason = changedNothing
	}
	return cost(row, "mitigation_cost", baseline, "with the default mitigations", -1)
}
