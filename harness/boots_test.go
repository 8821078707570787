package harness

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/profiles"
)

// runGuests runs a whole profile, and returns a function that finds its rows.
func runGuests(t *testing.T, profile string, overrides ...string) func(cellPrefix, metric string) rows.Row {
	t.Helper()
	testenv.NeedGuest(t)
	t.Parallel()
	testenv.NeedRoot(t)
	p, err := profiles.Load(profile, overrides...)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := Run(t.Context(), p, Options{Dir: dir}); errors.Is(err, errs.ErrInput) {
		testenv.Lacking(t, "a guest: "+err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	run, err := result.Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	all := rows.Of(run)
	return func(cellPrefix, metric string) rows.Row {
		t.Helper()
		i := slices.IndexFunc(all, func(r rows.Row) bool { return r.Metric == metric && strings.HasPrefix(r.Cell, cellPrefix) })
		if i < 0 {
			t.Fatalf("no row for %s of %s", metric, cellPrefix)
		}
		return all[i]
	}
}

const srso = "spec_rstack_overflow"

// checkSRSO holds one kernel on EPYC-Milan to what is published: Safe RET costs
// on every return, and an IPv6 lookup has more of them.
func checkSRSO(t *testing.T, row func(string, string) rows.Row, kernel string) {
	t.Helper()
	cost := func(cell string) float64 {
		r := row(kernel+"/EPYC-Milan/"+srso+"=off/"+cell, "mitigation_cost")
		if r.Value == nil || r.Unit != "instructions" || !r.Emulated || !slices.Equal(r.SwitchedOff, []string{srso}) {
			t.Fatalf("%+v", r)
		}
		return *r.Value
	}
	ipv4, ipv6 := cost("lookup/synthetic:full-view/ipv4"), cost("lookup/synthetic:full-view/ipv6")
	if frame := cost("kernel/synthetic:full-view/ipv4"); ipv4 <= 0 || ipv6 <= ipv4 || frame <= ipv6 {
		t.Errorf("on %s SRSO costs an IPv4 lookup %v instructions, an IPv6 one %v and a frame %v", kernel, ipv4, ipv6, frame)
	}
}

func TestMitigationSettingsAreVerifiedAndCounted(t *testing.T) {
	row := runGuests(t, "mitigations", "kernels=6.12", "cpus=EPYC-Milan", "sample=200", "probes=100",
		`mitigations=[default, spec_rstack_overflow=off, "mitigations=auto,no_user_kernel", rdinit=/missing]`)
	checkSRSO(t, row, "6.12")
	wantRow(t, row("6.12/EPYC-Milan/mitigations=auto,no_user_kernel/lookup", "lookup_p50"), result.Unsupported, "", "did not accept")
	// That boot panics, which costs its own cells alone.
	wantRow(t, row("6.12/EPYC-Milan/rdinit=/missing/lookup", "lookup_p50"), result.Failed, "", "panic")
}

func TestVirtioGuestForwardsOnBothPaths(t *testing.T) {
	row := runGuests(t, "quick", "bed.kind=vm", "kernels=6.1", "tables="+tableFile(t, "nested.txt", nested),
		"measure=latency", "working_set=50", "probes=50", "probe_rate=200", "rounds=2")
	for _, family := range []string{"ipv4", "ipv6"} {
		wantRow(t, row("6.1/kernel/nested.txt/"+family, "latency_p50"), result.OK, "kernel", "")
		wantRow(t, row("6.1/xdp-fib/nested.txt/"+family, "latency_p50"), result.OK, "xdp", "")
	}
}

func TestAllKernelsMitigationsProfile(t *testing.T) {
	testenv.NeedAllKernels(t)
	row := runGuests(t, "mitigations")
	checkSRSO(t, row, "6.12")
	checkSRSO(t, row, "7.3")

	const noUserKernel = "/EPYC-Milan/mitigations=auto,no_user_kernel/lookup"
	wantRow(t, row("6.12"+noUserKernel, "lookup_p50"), result.Unsupported, "", "did not accept")
	if r := row("7.3"+noUserKernel, "lookup_p50"); r.Status != result.OK || !slices.Contains(r.StillOn, srso) {
		t.Errorf("7.3 without user-to-kernel protection is %s, with %v on", r.Status, r.StillOn)
	}
	if r := row("7.3/Skylake-Server/"+srso+"=off/lookup", "mitigation_cost"); r.Value != nil || !strings.Contains(r.Reason, "changed nothing") {
		t.Errorf("SRSO on Skylake: %+v", r)
	}
}

func TestAllKernelsKernelsProfile(t *testing.T) {
	testenv.NeedAllKernels(t)
	row := runGuests(t, "kernels")
	for _, kernel := range []string{"5.10", "6.1", "6.12", "7.3"} {
		for _, family := range []string{"ipv4", "ipv6"} {
			wantRow(t, row(kernel+"/kernel/synthetic:full-view/"+family, "latency_p50"), result.OK, "kernel", "")
			lookup := row(kernel+"/lookup/synthetic:full-view/"+family, "lookup_p50")
			if wantRow(t, lookup, result.OK, "", ""); lookup.Method != "module" || !strings.HasPrefix(lookup.Kernel, kernel) {
				t.Errorf("%s ran on %s by %s", lookup.Cell, lookup.Kernel, lookup.Method)
			}
		}
	}
}
