package host

import (
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/netconf"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/profiles"
)

const (
	cpu    = "sys/devices/system/cpu/"
	policy = cpu + "cpufreq/policy0/"
)

func fakeHost(t *testing.T, files map[string]string) tuner {
	return tuner{new(netconf.Editor), Root(testenv.Tree(t, files))}
}

func wantFiles(t *testing.T, h tuner, want map[string]string) {
	t.Helper()
	for name, text := range want {
		if got := h.root.Text(name); got != text {
			t.Errorf("%s holds %q, want %q", name, got, text)
		}
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestCPUsAndInterruptsAreTunedAndPutBack(t *testing.T) {
	before := map[string]string{
		cpu + "intel_pstate/no_turbo":   "0",
		policy + "affected_cpus":        "0",
		policy + "scaling_min_freq":     "800000",
		policy + "scaling_max_freq":     "3000000",
		"proc/irq/40/smp_affinity_list": "0-7",
		"proc/irq/41/smp_affinity_list": "1",
		"proc/irq/42/smp_affinity_list": "0-7",
	}
	h := fakeHost(t, before)
	if err := h.tuneCPUs(profiles.Tuning{FrequencyKHz: 2_000_000, Boost: new(false)}); err != nil {
		t.Fatal(err)
	}
	if err := h.pin(result.Port{IRQs: []result.IRQ{{Number: 40}, {Number: 41}, {Number: 42}}}, []int{4, 2}); err != nil {
		t.Fatal(err)
	}
	after := maps.Clone(before)
	after[cpu+"intel_pstate/no_turbo"] = "1"
	after[policy+"scaling_min_freq"], after[policy+"scaling_max_freq"] = "2000000", "2000000"
	for irq, cpu := range map[string]string{"40": "4", "41": "2", "42": "4"} {
		after["proc/irq/"+irq+"/smp_affinity_list"] = cpu
	}
	wantFiles(t, h, after)

	if err := h.editor.Undo(); err != nil {
		t.Fatal(err)
	}
	wantFiles(t, h, before)
}

func TestWhatTheCPUsCannotDoNamesItsKey(t *testing.T) {
	frequency := profiles.Tuning{FrequencyKHz: 2_000_000}
	h := fakeHost(t, nil)
	wantError(t, h.tuneCPUs(frequency), "tuning.frequency: this kernel does not control")
	wantError(t, h.tuneCPUs(profiles.Tuning{Boost: new(true)}), "tuning.boost: this kernel has no switch")

	h = fakeHost(t, map[string]string{policy + "affected_cpus": "0", policy + "scaling_available_frequencies": "2400000 1900000"})
	wantError(t, h.tuneCPUs(frequency), "use one of: 2400000 1900000")
}

func TestInterruptsThatCannotBePinned(t *testing.T) {
	veth := []result.Port{{Name: "p0", Driver: "veth"}}
	for program, want := range map[string]string{"irqbalance": "systemctl stop irqbalance", "sh": "p0 (veth) has no PCI interrupts"} {
		h := fakeHost(t, map[string]string{
			"proc/stat":   "cpu  1 1 1 1",
			"proc/1/stat": "1 (" + program + ") S" + strings.Repeat(" 0", 49),
			"proc/2/stat": "2 (fwdbench) S" + strings.Repeat(" 0", 49),
		})
		if err := os.Symlink("2", h.root.Path("proc/self")); err != nil {
			t.Fatal(err)
		}
		wantError(t, h.pinPorts(veth, []int{0}), want)
	}
}

func TestAValueThatDoesNotHoldIsAnError(t *testing.T) {
	h := fakeHost(t, map[string]string{policy + "affected_cpus": "0", policy + "scaling_min_freq": "800000"})
	if err := os.Symlink(os.DevNull, h.root.Path(policy, "scaling_max_freq")); err != nil {
		t.Fatal(err)
	}
	wantError(t, h.tuneCPUs(profiles.Tuning{FrequencyKHz: 2_000_000}), "2000000 was accepted, but it reads back as")
}

func TestPortsAreTunedAndPutBack(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.NeedPrograms(t, "ethtool")
		t.Setenv("FWDBENCH_STATE", t.TempDir())
		testenv.Shell(t, "ip link add p0 numrxqueues 4 numtxqueues 4 type veth peer name p1 numrxqueues 4 numtxqueues 4")
		queues := func() string {
			return testenv.Shell(t, `for p in p0 p1; do ethtool -l $p | sed -n '/Current/,$s/^[RT]X:\s*//p'; done | xargs`)
		}
		before, ports := queues(), []string{"p0", "p1"}

		var editor netconf.Editor
		if err := editor.OpenJournal(); err != nil {
			t.Fatal(err)
		}
		if err := Tune(&editor, ports, profiles.Tuning{Queues: 2}); err != nil {
			t.Fatal(err)
		}
		if got := queues(); got != "2 2 2 2\n" {
			t.Errorf("ethtool shows the queues %q", got)
		}
		for want, tuning := range map[string]profiles.Tuning{
			"it has at most combined 0 rx 4 tx 4":              {Queues: 5},
			"tuning.rx_usecs: the driver of p0 cannot set":     {RXUsecs: new(0)},
			"tuning.tx_usecs: the driver of p0 cannot set":     {TXUsecs: new(0)},
			"tuning.pause_frames: the driver of p0 cannot set": {PauseFrames: new(false)},
		} {
			wantError(t, Tune(&editor, ports, tuning), want)
		}
		if err := editor.Undo(); err != nil {
			t.Fatal(err)
		}
		if got := queues(); got != before {
			t.Errorf("the queues were %q and are left as %q", before, got)
		}
	})
}

func TestChanges(t *testing.T) {
	got := TuningChanges([]string{"p0", "p1"}, profiles.Tuning{TesterCPU: new(1), RXUsecs: new(0), FrequencyKHz: 2_400_000})
	want := []string{"set rx-usecs of p0 and p1 to 0, with adaptive-rx off", "fix all CPUs at 2.4 GHz"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
