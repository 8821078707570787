package kmod_test

import (
	"errors"
	"maps"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/kmod"
)

// openCommon gives the algorithm one route, which the kernel's table does not have.
func openCommon(t *testing.T, algorithm, route string) *kmod.Table {
	t.Helper()
	if err := kmod.HaveCommon(t.Context()); errors.Is(err, kmod.ErrNotSupported) {
		testenv.Lacking(t, "the common entry: "+err.Error())
	}
	p := netip.MustParsePrefix(route)
	table, err := kmod.OpenCommon("in", kmod.TableSpec{Algorithm: algorithm, IPv6: p.Addr().Is6(), Routes: maps.All(map[netip.Prefix]uint16{p: 7})})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := table.Close(); err != nil {
			t.Error(err)
		}
	})
	return table
}

func TestEachAlgorithmAnswersFromItsOwnTableBehindTheCommonEntry(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Shell(t, router)
		out, err := net.InterfaceByName("out")
		if err != nil {
			t.Fatal(err)
		}
		// The kernel's two routes, its blackhole, and the route of the other algorithms.
		for route, destinations := range map[string][]netip.Addr{
			"10.3.0.0/16":     addrs("10.1.0.1 10.2.0.1 10.1.9.1 10.3.0.1"),
			"2001:db8:3::/48": addrs("2001:db8:1::1 2001:db8:2::1 2001:db8:1:9::1 2001:db8:3::1"),
		} {
			for _, algorithm := range append([]string{"fib"}, algorithms...) {
				want, hits := []int{-1, -1, -1, 7}, 256
				if algorithm == "fib" {
					want, hits = []int{out.Index, out.Index, -1, -1}, 512
				}
				table := openCommon(t, algorithm, route)
				if got, err := table.NextHops(t.Context(), destinations); !slices.Equal(got, want) {
					t.Errorf("%s sends %v to %v, want %v: %v", algorithm, destinations, got, want, err)
				}
				for _, dependent := range []bool{false, true} {
					req := kmod.Request{Destinations: destinations, Lookups: 1024, Dependent: dependent, Threads: min(2, runtime.NumCPU())}
					if s, err := table.Time(t.Context(), req); err != nil || s.Method != kmod.Common || s.Hits != hits*req.Threads {
						t.Errorf("%s, dependent %t: %d hits by %q, want %d on each CPU: %v", algorithm, dependent, s.Hits, s.Method, hits, err)
					}
				}
			}
		}
	})
}

// Only a lookup that goes through the helper can notice the port.
func TestEveryAlgorithmGoesThroughTheHelper(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Shell(t, router+"echo 0 >/proc/sys/net/ipv4/conf/in/forwarding")
		for _, algorithm := range append([]string{"fib"}, algorithms...) {
			_, err := openCommon(t, algorithm, "10.1.0.0/16").Time(t.Context(), kmod.Request{Destinations: addrs("10.1.0.1"), Lookups: 1})
			if !errors.Is(err, kmod.ErrNotSupported) || !strings.Contains(err.Error(), "forwarding of this family is off on in") {
				t.Errorf("%s: got %v", algorithm, err)
			}
		}
	})
}
