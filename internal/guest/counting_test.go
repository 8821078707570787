package guest

import (
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/kmod"
)

// TestCountingGuest boots twice, to show that the counts repeat. Its guests
// also have what TestGuest's lack: a real CPU model and virtio ports.
func TestCountingGuest(t *testing.T) {
	t.Parallel()
	for _, series := range testKernels("6.12") {
		t.Run(filepath.Base(series), func(t *testing.T) {
			m := Machine{Image: prepared(t, series), CPU: "EPYC-Milan", CountInstructions: true, Device: Virtio, Taps: []string{"t0", "t1"}}
			testenv.Isolate(t, func(t *testing.T) {
				g := bootServing(t, m)
				first := countLookups(t, g)
				t.Run("clocks", func(t *testing.T) { testClocksCount(t, g) })
				t.Run("virtio", func(t *testing.T) { testVirtio(t, g) })
				t.Run("namespaces", func(t *testing.T) { g.call(t, "StartCopy", none{}, nil) })
				t.Run("pin", func(t *testing.T) { testPin(t, g) })
				g.Close()

				t.Logf("instructions in a batch: %v", first)
				if diff := cmp.Diff(first, countLookups(t, bootServing(t, m))); diff != "" {
					t.Errorf("instructions in a batch (-first boot +second):\n%s", diff)
				}
			})
		})
	}
}

// countLookups returns the module's median batch in each family. The BPF helper
// would not repeat: it searches the neighbours too, whose hash each boot seeds anew.
func countLookups(t *testing.T, g testGuest) map[string]int64 {
	ko, err := g.image.LookupModule()
	if err != nil {
		t.Fatal(err)
	}
	medians := make(map[string]int64)
	for _, dst := range []string{"10.1.0.1", "2001:db8:1::1"} {
		var s kmod.Samples
		req := kmod.Request{Destinations: []netip.Addr{netip.MustParseAddr(dst)}, Lookups: 10_000, Batch: 100}
		g.call(t, "Time", TimeArgs{ko, kmod.Module, true, req}, &s)
		slices.Sort(s.Nanos)
		medians[dst] = s.Nanos[len(s.Nanos)/2] - s.Overhead
	}
	return medians
}

func testClocksCount(t *testing.T, g testGuest) {
	var got map[string]int64
	g.call(t, "Spin", uint64(100_000), &got)
	if diff := cmp.Diff(map[string]int64{"monotonic": 200_000, "realtime": 200_000}, got); diff != "" {
		t.Errorf("ns for 200,000 instructions (-want +got):\n%s", diff)
	}
}

func testVirtio(t *testing.T, g testGuest) {
	if got := g.readFile(t, "/sys/class/net/eth0/device/uevent"); !strings.Contains(got, "DRIVER=virtio_net") {
		t.Errorf("eth0 is:\n%s", got)
	}
	wantWiredInOrder(t, g, 2)
	g.call(t, "AttachXDP", "eth0", nil)
}

// testPin pins an emulated CPU, which Boot would not.
func testPin(t *testing.T, g testGuest) {
	if err := g.pin(t.Context(), []int{0}); err != nil {
		t.Fatal(err)
	}
	allowed := testenv.Shell(t, fmt.Sprintf("grep -h Cpus_allowed_list /proc/%d/task/*/status", g.qemu.Pid))
	if !strings.Contains(allowed, "\t0\n") {
		t.Errorf("no thread is pinned:\n%s", allowed)
	}
	if err := g.pin(t.Context(), []int{1000}); err == nil {
		t.Error("pinned to a CPU that is not there")
	}
}

func TestCountingGuestRefusesAnotherClock(t *testing.T) {
	t.Parallel()
	img := prepared(t, "")
	testenv.Isolate(t, func(t *testing.T) {
		m := Machine{
			Image: img, Init: "/proc/self/exe", InitName: servingInit,
			CPU: "Skylake-Server", CountInstructions: true, Cmdline: "tsc_early_khz=1000100",
		}
		if _, err := Boot(t.Context(), m, start); err == nil || !strings.Contains(err.Error(), "does not count instructions") {
			t.Errorf("with a clock that is 0.01%% slow: got %v", err)
		}
	})
}

func TestCheckCPU(t *testing.T) {
	testenv.NeedPrograms(t, qemu.name)
	for model, known := range map[string]bool{
		"": true, "EPYC-Milan": true, "Skylake-Server,-avx2": true,
		"Z80": false, "EPYC-Milan,+wings": false, "help": false,
	} {
		err := CheckCPU(t.Context(), model)
		if known && err != nil || !known && !errors.Is(err, errs.ErrInput) {
			t.Errorf("%q: got %v", model, err)
		}
	}
}
