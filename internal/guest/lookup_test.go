package guest

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/kmod"
)

// testLookupModule tests kmod's module, which only a guest may load.
func testLookupModule(t *testing.T, g testGuest) {
	ko, err := g.image.LookupModule()
	if err != nil {
		t.Fatal(err)
	}
	err = g.client.Call("PID1.Reload", ko[:len(ko)/2], nil)
	if err == nil || !strings.Contains(err.Error(), "not a module built for this kernel") {
		t.Errorf("half a module: got %v", err)
	}

	const mark = "the lookup tests begin"
	g.call(t, "Mark", mark, nil)

	t.Run("counts", func(t *testing.T) { testLookupCounts(t, g, ko) })
	t.Run("malformed", func(t *testing.T) { testMalformedRequests(t, g, ko) })
	t.Run("reload", func(t *testing.T) { g.call(t, "Reload", ko, nil) })

	if modules := g.readFile(t, "/proc/modules"); strings.Contains(modules, "fwdbench") {
		t.Errorf("the module is left:\n%s", modules)
	}
	var log string
	g.call(t, "LogSince", mark, &log)
	for line := range strings.Lines(log) {
		// Lines start with their level. A busy host makes the kernel warn of its clocks.
		timekeeping := strings.Contains(line, "clocksource") || strings.Contains(line, "hrtimer") || strings.Contains(line, "TSC")
		if line[1] <= '4' && !timekeeping {
			t.Errorf("the kernel logged: %s", line)
		}
	}
}

func testLookupCounts(t *testing.T, g testGuest, ko []byte) {
	// Of each five, two have a route. The others are in a blackhole, have no
	// route, and are the router's own.
	for _, list := range []string{
		"10.1.0.1 10.1.255.1 10.1.9.1 10.2.0.1 198.18.0.1",
		"2001:db8:1::1 2001:db8:1:ffff::1 2001:db8:1:9::1 2001:db8:2::1 2001:2::1",
	} {
		req := kmod.Request{Lookups: 10240}
		for s := range strings.FieldsSeq(list) {
			req.Destinations = append(req.Destinations, netip.MustParseAddr(s))
		}
		for _, c := range []struct {
			method      kmod.Method
			routed      bool
			batch, hits int
		}{
			{kmod.Module, true, 0, 4096},
			{kmod.Module, true, 10, 4096},
			{kmod.Module, true, 1024, 4096},
			{kmod.Module, false, 0, 0},
			{kmod.BPF, true, 0, 4096},
		} {
			req.Batch = c.batch
			var s kmod.Samples
			g.call(t, "Time", TimeArgs{ko, c.method, c.routed, req}, &s)
			if s.Method != c.method || s.Hits != c.hits || s.Misses != req.Lookups-c.hits || len(s.Nanos)*s.Batch != req.Lookups {
				t.Errorf("%s, %+v: %s gave %d hits and %d misses in %d samples", list, c, s.Method, s.Hits, s.Misses, len(s.Nanos))
			}
		}
	}
}

func testMalformedRequests(t *testing.T, g testGuest, ko []byte) {
	var got map[string]unix.Errno
	g.call(t, "SendMalformed", ko, &got)
	want := map[string]unix.Errno{
		"well formed":       0,
		"unknown command":   unix.ENOTTY,
		"no request":        unix.EFAULT,
		"no keys":           unix.EFAULT,
		"no room for times": unix.EFAULT,
		"kernel address":    unix.EFAULT,
		"unknown family":    unix.EAFNOSUPPORT,
		"no batches":        unix.EINVAL,
		"reserved word":     unix.EINVAL,
		"long batch":        unix.E2BIG,
		"long call":         unix.E2BIG,
		"many empty":        unix.E2BIG,
		"product overflows": unix.E2BIG,
		"unprivileged":      unix.EPERM,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the module's answers (-want +got):\n%s", diff)
	}
}
