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
	t.Run("depth", func(t *testing.T) { testIPv6Depth(t, g, ko) })
	t.Run("tables", func(t *testing.T) {
		var got map[string][]int
		g.call(t, "AskTables", none{}, &got)
		want := []int{7, -1, 7, -1}
		if diff := cmp.Diff(map[string][]int{"dir-24-8": want, "bsearch": want, "lpm-trie": want}, got); diff != "" {
			t.Errorf("next hops (-want +got):\n%s", diff)
		}
	})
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
			method         kmod.Method
			routed, output bool
			batch, hits    int
		}{
			{kmod.Module, true, false, 0, 4096},
			{kmod.Module, true, false, 10, 4096},
			{kmod.Module, true, false, 1024, 4096},
			{kmod.Module, true, true, 0, 4096},
			{kmod.Module, false, false, 0, 0},
			{kmod.Module, false, true, 0, 0},
			{kmod.BPF, true, false, 0, 4096},
		} {
			req.Batch, req.RouteOutput = c.batch, c.output
			for _, req.Dependent = range []bool{false, true} {
				var s kmod.Samples
				g.call(t, "Time", TimeArgs{ko, c.method, c.routed, req}, &s)
				if s.Method != c.method || s.Hits != c.hits || s.Misses != req.Lookups-c.hits || len(s.Nanos)*s.Batch != req.Lookups {
					t.Errorf("%s, %+v, dependent %t: %s gave %d hits and %d misses in %d samples", list, c, req.Dependent, s.Method, s.Hits, s.Misses, len(s.Nanos))
				}
			}
		}
	}
}

// testTwoCPUs needs a guest that has them.
func testTwoCPUs(t *testing.T, g testGuest) {
	ko, err := g.image.LookupModule()
	if err != nil {
		t.Fatal(err)
	}
	req := kmod.Request{Destinations: []netip.Addr{netip.MustParseAddr("2001:db8:1::1")}, Lookups: 10240, Threads: 2, RouteOutput: true}
	var s kmod.Samples
	if g.call(t, "Time", TimeArgs{ko, kmod.Module, true, req}, &s); s.Hits != 2*req.Lookups || len(s.CPUs) != 2 {
		t.Errorf("%d hits on the CPUs %v", s.Hits, s.CPUs)
	}
}

func testIPv6Depth(t *testing.T, g testGuest, ko []byte) {
	var full, chain []netip.Prefix
	for i := range 256 {
		full = append(full, netip.PrefixFrom(netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, byte(i)}), 40))
	}
	for bits := range 129 {
		chain = append(chain, netip.PrefixFrom(netip.MustParseAddr("2aaa:aaaa:aaaa:aaaa:5555:5555:5555:5555"), bits).Masked())
	}
	for name, c := range map[string]struct {
		prefixes []netip.Prefix
		want     kmod.Depth
	}{
		"no route":                     {nil, kmod.Depth{}},
		"eight levels under one node":  {full, kmod.Depth{Mean: 9, Max: 9}},
		"the same and a default route": {append(chain[:1:1], full...), kmod.Depth{Mean: 9 * 256.0 / 257, Max: 9}},
		"each inside the one before":   {chain, kmod.Depth{Mean: 64, Max: 128}},
	} {
		var got kmod.Depth
		if g.call(t, "Depth", DepthArgs{ko, c.prefixes}, &got); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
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
		"no room for depth": unix.EFAULT,
		"no function":       unix.EOPNOTSUPP,
		"unknown function":  unix.EOPNOTSUPP,
		"no batches":        unix.EINVAL,
		"unknown flag":      unix.EINVAL,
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
