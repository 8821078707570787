package guest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/kmod"
)

// testKernels returns the usual ones or all. FWDBENCH_TEST_KERNEL names one
// instead, which may be an image or a build tree.
func testKernels(usual ...string) []string {
	if kernel := os.Getenv("FWDBENCH_TEST_KERNEL"); kernel != "" {
		return []string{kernel}
	}
	if os.Getenv("FWDBENCH_ALL_KERNELS") == "1" {
		return []string{"5.10", "6.1", "6.12", "7.3"}
	}
	return usual
}

// prepared returns an image from the user's cache, which outlasts the test.
func prepared(t *testing.T, series string) *Image {
	t.Helper()
	testenv.NeedGuest(t)
	img, err := Prepare(t.Context(), kmod.Source(), Options{Kernel: series})
	if errors.Is(err, errs.ErrInput) {
		testenv.Lacking(t, "a guest: "+err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	return img
}

// start needs no parent-death signal under Isolate, whose PID namespace ends QEMU.
func start(cmd *exec.Cmd) (func() error, error) { return cmd.Wait, cmd.Start() }

type testGuest struct {
	*VM
	image  *Image
	client *rpc.Client
}

// bootServing boots m with the test binary as its PID 1.
func bootServing(t *testing.T, m Machine) testGuest {
	t.Helper()
	m.Init, m.InitName = "/proc/self/exe", servingInit
	vm, err := Boot(t.Context(), m, start)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { vm.Close() })
	return testGuest{vm, m.Image, rpc.NewClient(vm.Stream())}
}

func (g testGuest) call(t *testing.T, method string, args, reply any) {
	t.Helper()
	if err := g.client.Call("PID1."+method, args, reply); err != nil {
		t.Fatalf("%s: %v", method, err)
	}
}

func (g testGuest) readFile(t *testing.T, path string) (text string) {
	t.Helper()
	g.call(t, "ReadFile", path, &text)
	return text
}

// TestGuest boots each kernel once, since a boot costs more than all the checks.
func TestGuest(t *testing.T) {
	t.Parallel()
	for _, series := range testKernels("6.1", "6.12") {
		t.Run(filepath.Base(series), func(t *testing.T) {
			img := prepared(t, series)
			testenv.Isolate(t, func(t *testing.T) {
				g := bootServing(t, Machine{Image: img, Cmdline: "mitigations=off", Modules: []string{"netdevsim"}, Taps: []string{"t0", "t1", "t2"}})
				t.Run("kernel", func(t *testing.T) { testKernel(t, g, series) })
				t.Run("stream", func(t *testing.T) { testStream(t, g) })
				t.Run("rocker", func(t *testing.T) { testRocker(t, g) })
				t.Run("lookup", func(t *testing.T) { testLookupModule(t, g) })
				t.Run("death", func(t *testing.T) { testDeath(t, g) })
			})
		})
	}
}

func testKernel(t *testing.T, g testGuest, series string) {
	if got := g.readFile(t, "/proc/sys/kernel/osrelease"); got != g.image.Release || seriesSyntax.MatchString(series) && seriesOf(got) != series {
		t.Errorf("the guest runs %s, want %s of series %s", got, g.image.Release, series)
	}
	if got := g.readFile(t, "/proc/cmdline"); !strings.HasSuffix(got, " mitigations=off") {
		t.Errorf("the command line is %q", got)
	}
	var kvm struct{ Enabled bool }
	if err := g.Monitor(t.Context(), "query-kvm", nil, &kvm); err != nil || kvm.Enabled != g.Accelerated() {
		t.Errorf("Accelerated is %t, QEMU says %t, %v", g.Accelerated(), kvm.Enabled, err)
	}
	if !seriesSyntax.MatchString(series) {
		return
	}
	if got := g.readFile(t, "/sys/module/netdevsim/initstate"); got != "live" {
		t.Errorf("netdevsim is %s", got)
	}
}

// testStream keeps megabytes moving both ways at once.
func testStream(t *testing.T, g testGuest) {
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			var echo []byte
			data := make([]byte, 2<<20)
			rand.Read(data)
			if err := g.client.Call("PID1.Echo", data, &echo); err != nil || !bytes.Equal(echo, data) {
				t.Errorf("%d bytes came back as %d others: %v", len(data), len(echo), err)
			}
		})
	}
	calls.Wait()
}

func wantWiredInOrder(t *testing.T, g testGuest, ports int) {
	t.Helper()
	var netdevs string
	if err := g.Monitor(t.Context(), "human-monitor-command", map[string]string{"command-line": "info network"}, &netdevs); err != nil {
		t.Fatal(err)
	}
	for i := range ports {
		// QEMU lists each port's address, and on the next line its tap.
		mac := g.readFile(t, fmt.Sprintf("/sys/class/net/eth%d/address", i))
		if _, rest, _ := strings.Cut(netdevs, mac); !strings.Contains(strings.SplitN(rest+"\n", "\n", 3)[1], fmt.Sprintf("ifname=t%d", i)) {
			t.Errorf("eth%d, %s, is not wired to t%d:\n%s", i, mac, i, netdevs)
		}
	}
	if links := testenv.Shell(t, "ip -o link show type tun"); strings.Count(links, "\n") != ports {
		t.Errorf("want %d taps, have:\n%s", ports, links)
	}
}

func testRocker(t *testing.T, g testGuest) {
	wantWiredInOrder(t, g, 3)
	for i := range 3 {
		want := fmt.Sprintf("%sp%d", SwitchName, i+1)
		if got := g.readFile(t, fmt.Sprintf("/sys/class/net/eth%d/phys_port_name", i)); got != want {
			t.Errorf("eth%d is port %s, want %s", i, got, want)
		}
	}
	err := g.Monitor(t.Context(), "query-rocker", map[string]string{"name": "absent"}, nil)
	if err == nil || !strings.Contains(err.Error(), "absent not found") {
		t.Errorf("got %v, want QEMU's refusal", err)
	}
}

func testDeath(t *testing.T, g testGuest) {
	err := g.client.Call("PID1.Die", "famous last words", nil)
	if err == nil || !strings.Contains(err.Error(), "the guest died") || !strings.Contains(err.Error(), "famous last words") {
		t.Errorf("got %v, want the guest's death and its console", err)
	}
	if err := g.Monitor(t.Context(), "query-status", nil, nil); err == nil {
		t.Error("a dead guest's monitor answers")
	}
	if err := g.Close(); err != nil {
		t.Error(err)
	}
	wantNothingLeft(t)
}

func wantNothingLeft(t *testing.T) {
	t.Helper()
	if links := testenv.Shell(t, "ip -o link show type tun"); links != "" {
		t.Errorf("taps are left:\n%s", links)
	}
	if names := testenv.Shell(t, "cat /proc/[0-9]*/comm"); strings.Contains(names, "qemu") {
		t.Errorf("QEMU is left among:\n%s", names)
	}
}

func TestBootFails(t *testing.T) {
	t.Parallel()
	img := prepared(t, "")
	testenv.Isolate(t, func(t *testing.T) {
		self := "/proc/self/exe"
		for want, m := range map[string]Machine{
			"panic: init gives up":     {Image: img, Init: self, InitName: failingInit},
			"unable to find CPU model": {Image: img, Init: self, CPU: "Z80", Taps: []string{"t0"}},
			"no name for a tap":        {Image: img, Init: self, Taps: []string{"t0,script=x"}},
			"bad magic number":         {Image: img, Init: "vm_test.go"},
			"needs an image":           {Init: self},
		} {
			if _, err := Boot(t.Context(), m, start); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			wantNothingLeft(t)
		}

		ctx, cancel := context.WithCancel(t.Context())
		_, err := Boot(ctx, Machine{Image: img, Init: self, InitName: servingInit}, func(cmd *exec.Cmd) (func() error, error) {
			defer cancel()
			return start(cmd)
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled: got %v", err)
		}
		wantNothingLeft(t)
	})
}

func TestInitRefusesOutsideAGuest(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		if _, err := Init(); err == nil || os.Getpid() != 1 {
			t.Errorf("as PID %d of a namespace: got %v, want a refusal", os.Getpid(), err)
		}
	})
}
