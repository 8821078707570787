package mitigation

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

func TestClassify(t *testing.T) {
	for want, wordings := range map[state][]string{
		notAffected: {"Not affected\n"},
		mitigated: {
			"Mitigation: Safe RET", "Mitigation; Safe RET", "Mitigation: PTE Inversion; VMX: vulnerable",
			"Mitigation: CSV2, but not BHB", "KVM: Mitigation: Split huge pages",
			"Vulnerable: Safe RET, no microcode", "Vulnerable: LFENCE; IBPB: conditional",
			"Vulnerable: Clear CPU buffers attempted, no microcode; SMT Host state unknown",
			"Vulnerable: eIBRS with unprivileged eBPF", "Vulnerable: Unprivileged eBPF enabled",
			"Vulnerable: untrained return thunk / IBPB on non-AMD based uarch",
		},
		off: {
			"Vulnerable", "Vulnerable; SMT vulnerable", "Vulnerable: No microcode", "Vulnerable, no microcode",
			"Vulnerable: Microcode, no safe RET", "KVM: Vulnerable", "Processor vulnerable",
			"Vulnerable, IBPB: disabled, STIBP: disabled", "Vulnerable; IBPB: disabled; BHI: Vulnerable",
			"Vulnerable: __user pointer sanitization and usercopy barriers only; no swapgs barriers",
			"Mitigation: Vulnerable, KVM: Not affected", "Mitigation; Vulnerable, KVM Not affected",
		},
		unknown: {"", "Unknown: Dependent on hypervisor status", "Unknown: No mitigations", "Vulnerable: some new way"},
	} {
		for _, wording := range wordings {
			if got := classify(wording); got != want {
				t.Errorf("classify(%q) = %v, want %v", wording, got, want)
			}
		}
	}
}

func TestRealCPUs(t *testing.T) {
	for cpu, want := range map[string][]string{
		"graviton4-aws-m8g.large":           {"spec_store_bypass", "spectre_v1"},
		"sapphirerapids-aws-m7i.metal-24xl": {"spec_store_bypass", "spectre_v1", "spectre_v2"},
		"zen4-aws-m7a.metal-48xl":           {"spec_rstack_overflow", "spec_store_bypass", "spectre_v1", "spectre_v2"},
		"zen5-aws-m8a.large":                {"spec_rstack_overflow", "spec_store_bypass", "spectre_v1", "spectre_v2"},
	} {
		t.Run(cpu, func(t *testing.T) {
			text, err := os.ReadFile(testenv.Data(t, "cpus/lscpu-J-"+cpu+".json"))
			if err != nil {
				t.Fatal(err)
			}
			var file struct {
				Lscpu []struct{ Field, Data string }
			}
			if err := json.Unmarshal(text, &file); err != nil {
				t.Fatal(err)
			}
			booted := map[string]string{}
			for _, row := range file.Lscpu {
				if name, ok := strings.CutPrefix(row.Field, "Vulnerability "); ok {
					booted[strings.NewReplacer(" ", "_", ":", "").Replace(strings.ToLower(name))] = row.Data
					if state := classify(row.Data); state == off || state == unknown {
						t.Errorf("%s %s is %v", row.Field, row.Data, state)
					}
				}
			}
			if diff := cmp.Diff(want, StillOn(booted)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestSwitchedOff(t *testing.T) {
	const eIBRS = "Mitigation: Enhanced / Automatic IBRS; IBPB: conditional; STIBP: always-on; BHI: SW loop, KVM: SW loop"
	for _, c := range []struct{ was, is, want string }{
		{"Vulnerable: Safe RET, no microcode", "Vulnerable: No microcode", "x"},
		{"Mitigation: Safe RET", "Vulnerable: Safe RET, no microcode", ""},
		{"Mitigation: Safe RET", "Mitigation: IBPB on VMEXIT only", "x (reduced to IBPB on VMEXIT only)"},
		{"Mitigation: IBPB on VMEXIT only", "Mitigation: Safe RET", ""},
		{"Mitigation: Safe RET", "Mitigation: IBPB", ""},
		{"Mitigation: Microcode", "Unknown: Dependent on hypervisor status", ""},
		{"Vulnerable: No microcode", "Vulnerable", ""},
		{eIBRS, eIBRS, ""},
		{eIBRS, "Vulnerable; IBPB: disabled; STIBP: disabled; BHI: Vulnerable", "x"},
		{eIBRS, "Mitigation; Enhanced / Automatic IBRS; IBPB disabled; STIBP conditional; BHI Vulnerable, KVM SW loop", "x (BHI), x (IBPB), x (STIBP)"},
		{eIBRS, "Vulnerable: eIBRS with unprivileged eBPF", ""},
		{"Mitigation: Retpolines, IBPB: conditional, IBRS_FW, RSB filling", "Mitigation: Retpolines, IBRS_FW, RSB filling", "x (IBPB)"},
		{"Mitigation: CSV2, BHB", "Mitigation: CSV2, but not BHB", "x (BHB)"},
		{"Mitigation: PTE Inversion; VMX: conditional cache flushes", "Mitigation: PTE Inversion; VMX: vulnerable", "x (VMX)"},
		{"Mitigation: PTE Inversion; VMX: conditional cache flushes", "Mitigation: PTE Inversion", ""},
	} {
		was, is := map[string]string{"x": c.was}, map[string]string{"x": c.is}
		if got := strings.Join(SwitchedOff(was, is), ", "); got != c.want {
			t.Errorf("from %q to %q: switched off %q, want %q", c.was, c.is, got, c.want)
		}
		if got := Changed(was, is); (got != nil) != (c.was != c.is) {
			t.Errorf("from %q to %q: changed %q", c.was, c.is, got)
		}
	}
}

func TestStillOnNamesThePartsOfWhatIsOff(t *testing.T) {
	got := StillOn(map[string]string{
		"spectre_v2": "Vulnerable; IBPB: disabled; PBRSB-eIBRS: Not affected; BHI: BHI_DIS_S",
		"mds":        "Vulnerable; SMT vulnerable",
		"meltdown":   "Mitigation: PTI",
	})
	if diff := cmp.Diff([]string{"meltdown", "spectre_v2 (BHI)"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
