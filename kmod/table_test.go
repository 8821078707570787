package kmod_test

import (
	"errors"
	"maps"
	"net/netip"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/fwdbench/fwdbench/internal/lpm/lpmtest"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/kmod"
)

var algorithms = []string{"dir-24-8", "bsearch", "lpm-trie"}

func openTable(t *testing.T, algorithm string, ipv6 bool, routes map[netip.Prefix]uint16) *kmod.Table {
	t.Helper()
	testenv.NeedRoot(t)
	table, err := kmod.OpenTable(kmod.TableSpec{Algorithm: algorithm, IPv6: ipv6, Routes: maps.All(routes)})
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

func TestTablesAnswerAsAScanDoes(t *testing.T) {
	for _, algorithm := range algorithms {
		for _, ipv6 := range []bool{false, true} {
			routes := rapid.Custom(func(t *rapid.T) map[netip.Prefix]uint16 {
				routes := lpmtest.Table(1000).Draw(t, "routes")
				maps.DeleteFunc(routes, func(p netip.Prefix, _ uint16) bool { return p.Addr().Is6() != ipv6 })
				return routes
			}).Filter(func(routes map[netip.Prefix]uint16) bool { return len(routes) > 10 }).Example(1)
			probes := slices.DeleteFunc(lpmtest.Probes(routes), func(a netip.Addr) bool { return a.Is6() != ipv6 })
			probes = slices.Repeat(probes, 50) // over several batches

			hops, err := openTable(t, algorithm, ipv6, routes).NextHops(t.Context(), probes)
			if err != nil || len(hops) != len(probes) {
				t.Fatalf("%s: %d answers to %d probes: %v", algorithm, len(hops), len(probes), err)
			}
			for i, addr := range probes {
				if want := lpmtest.Scan(routes, addr); hops[i] != want {
					t.Fatalf("%s sends %s to %d, want %d", algorithm, addr, hops[i], want)
				}
			}
		}
	}
}

func TestTablesCountOnEveryCPU(t *testing.T) {
	threads := min(2, runtime.NumCPU())
	for _, algorithm := range algorithms {
		for prefix, destinations := range map[string]string{
			"10.1.0.0/16":   "10.1.0.1 10.2.0.1 10.0.255.255 11.1.0.1",
			"2001:db8::/32": "2001:db8::1 2001:db9::1 2001:db7::1 2400::1",
		} {
			p := netip.MustParsePrefix(prefix)
			table := openTable(t, algorithm, p.Addr().Is6(), map[netip.Prefix]uint16{p: 0})
			s, err := table.Time(t.Context(), kmod.Request{Destinations: addrs(destinations), Lookups: 4096, Threads: threads})
			if err != nil || s.Hits != 1024*threads || s.Misses != 3072*threads || len(s.CPUs) != threads || len(s.Nanos) != 16*threads {
				t.Errorf("%s with %s: %v, %+v", algorithm, prefix, err, s)
			}
		}
	}
}

func TestTableRefuses(t *testing.T) {
	routes := map[netip.Prefix]uint16{netip.MustParsePrefix("10.0.0.0/24"): 1}
	table := openTable(t, "bsearch", false, routes)
	if _, err := table.Time(t.Context(), kmod.Request{Destinations: addrs("2001:db8::1"), Lookups: 1}); err == nil {
		t.Error("timed IPv6 destinations in an IPv4 table")
	}
	_, err := kmod.OpenTable(kmod.TableSpec{Algorithm: "dir-24-8", Routes: maps.All(routes), MaxBytes: 1 << 20})
	if !errors.Is(err, kmod.ErrNotSupported) {
		t.Errorf("32 MiB under a cap of 1 MiB: got %v", err)
	}
}
