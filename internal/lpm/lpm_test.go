package lpm

//go:generate go tool bpf2go -target bpfel probe testdata/probe.c -- -Wall -Werror -I. -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu

import (
	"errors"
	"maps"
	"net/netip"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"pgregory.net/rapid"

	"github.com/fwdbench/fwdbench/internal/lpm/lpmtest"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/offload/routes"
)

var algorithms = []Algorithm{Dir248, BinarySearch, Trie}

// inKernel builds the table and calls use with a lookup that runs lpm.h's code.
func inKernel(t rapid.TB, algorithm Algorithm, hops map[netip.Prefix]uint16, use func(lookup func(netip.Addr) int)) {
	table, err := Build(algorithm, maps.All(hops), DefaultCap())
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	spec, err := loadProbe()
	if err != nil {
		t.Fatal(err)
	}
	var p probePrograms
	if err := table.Load(spec, &p); err != nil {
		t.Fatalf("%+v", err)
	}
	defer p.Close()
	programs := map[Algorithm]map[int]*ebpf.Program{
		Dir248:       {32: p.DirIpv4, 128: p.DirIpv6},
		BinarySearch: {32: p.BsearchIpv4, 128: p.BsearchIpv6},
		Trie:         {32: p.TrieIpv4, 128: p.TrieIpv6},
	}[algorithm]
	use(func(addr netip.Addr) int {
		packet := make([]byte, 16)
		copy(packet, addr.AsSlice())
		hop, err := programs[addr.BitLen()].Run(&ebpf.RunOptions{Data: packet})
		if err != nil {
			t.Fatal(err)
		}
		return int(int32(hop))
	})
}

func TestAnyTableAgreesWithALinearScan(t *testing.T) {
	testenv.NeedRoot(t)
	for _, algorithm := range algorithms {
		t.Run(string(algorithm), rapid.MakeCheck(func(t *rapid.T) {
			hops := lpmtest.Table(MaxHop).Draw(t, "table")
			inKernel(t, algorithm, hops, func(lookup func(netip.Addr) int) {
				for _, addr := range lpmtest.Probes(hops) {
					if got, want := lookup(addr), lpmtest.Scan(hops, addr); got != want {
						t.Fatalf("%s has next hop %d, want %d", addr, got, want)
					}
				}
			})
		}))
	}
}

// AgreeOn checks the edges of a sample of the table's routes.
func AgreeOn(t *testing.T, spec string, sample int) {
	table, _, err := routes.Open(spec, 1)
	if err != nil {
		t.Fatal(err)
	}
	hops, matcher, probed := hopsOf(table), routes.NewMatcher(table), hopsOf(table.Sample(sample, 1))
	for _, algorithm := range algorithms {
		inKernel(t, algorithm, hops, func(lookup func(netip.Addr) int) {
			for _, addr := range lpmtest.Probes(probed) {
				want := -1
				if route, ok := matcher.Match(addr); ok {
					want = int(hops[route])
				}
				if got := lookup(addr); got != want {
					t.Fatalf("%s: %s has next hop %d, want %d", algorithm, addr, got, want)
				}
			}
		})
	}
}

func hopsOf(table *routes.Table) map[netip.Prefix]uint16 {
	hops := map[netip.Prefix]uint16{}
	for _, family := range []routes.Family{routes.IPv4, routes.IPv6} {
		for prefix := range table.All(family) {
			hops[prefix] = uint16(routes.NextHop(prefix, MaxHop+1))
		}
	}
	return hops
}

func TestRealFullView(t *testing.T) {
	testenv.NeedRoot(t)
	AgreeOn(t, testenv.Data(t, "tables/ris-as3333-20260511.txt.gz"), 10_000)
}

func TestMemory(t *testing.T) {
	hops := map[netip.Prefix]uint16{}
	for i, p := range strings.Fields("10.0.0.0/8 10.0.0.0/25 10.0.0.128/26 10.128.0.0/9 2001:db8::/32 2001:db8::/33") {
		hops[netip.MustParsePrefix(p)] = uint16(i)
	}
	for algorithm, want := range map[Algorithm]int64{
		Dir248:       (1<<24+256)*2 + (1<<16+3*256)*4,
		BinarySearch: 64 + 96,      // a cell and 6 ranges of 6 bytes; a cell and 4 of 18; in whole cells
		Trie:         (6 + 1) * 64, // the /25 and the /26 part at a /24
	} {
		layouts, err := plan(algorithm, maps.All(hops))
		if err != nil {
			t.Fatal(err)
		}
		if got := layouts[0].bytes + layouts[1].bytes; got != want {
			t.Errorf("%s takes %d bytes, want %d", algorithm, got, want)
		}
		if _, err := Build(algorithm, maps.All(hops), want-1); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s with a cap one byte short: %v", algorithm, err)
		}
	}
}

// A table of short prefixes is the baseline of every table's cost, so it must stay in the cache.
func TestDir248RootIsNoWiderThanTheLongestPrefix(t *testing.T) {
	testenv.NeedRoot(t)
	for _, family := range []struct {
		addr                string
		rootBits, entrySize int
	}{{"165.90.195.60", 24, 2}, {"a55a:c33c::", 16, 4}} {
		hops := map[netip.Prefix]uint16{}
		for bits := range family.rootBits + 1 {
			hops[netip.PrefixFrom(netip.MustParseAddr(family.addr), bits).Masked()] = uint16(bits)
			layouts, err := plan(Dir248, maps.All(hops))
			if want := int64(max(cellSize, family.entrySize<<bits)); err != nil || layouts[0].bytes != want {
				t.Fatalf("up to /%d takes %d bytes, want %d: %v", bits, layouts[0].bytes, want, err)
			}
			inKernel(t, Dir248, hops, func(lookup func(netip.Addr) int) {
				for _, addr := range lpmtest.Probes(hops) {
					if got, want := lookup(addr), lpmtest.Scan(hops, addr); got != want {
						t.Fatalf("up to /%d: %s has next hop %d, want %d", bits, addr, got, want)
					}
				}
			})
		}
	}
}

func TestDir248UsesEveryGroupNumberAndNoMore(t *testing.T) {
	testenv.NeedRoot(t)
	hops := map[netip.Prefix]uint16{}
	for i := range 1 << 15 {
		hops[netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(i >> 8), byte(i), 1}), 32)] = uint16(i % 1000)
	}
	inKernel(t, Dir248, hops, func(lookup func(netip.Addr) int) {
		if got := lookup(netip.MustParseAddr("10.127.255.1")); got != 767 {
			t.Errorf("the last group gives next hop %d, want 767", got)
		}
	})
	hops[netip.MustParsePrefix("11.0.0.0/25")] = 1
	if _, err := Build(Dir248, maps.All(hops), DefaultCap()); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("with one group too many: %v", err)
	}
}

func TestBadInput(t *testing.T) {
	for want, hops := range map[string]map[netip.Prefix]uint16{
		"twice":          {netip.MustParsePrefix("10.0.0.0/8"): 1, netip.MustParsePrefix("10.0.0.1/8"): 2},
		"next hop 32767": {netip.MustParsePrefix("10.0.0.0/8"): MaxHop + 1},
		"invalid Prefix": {{}: 1},
	} {
		if _, err := Build(Trie, maps.All(hops), DefaultCap()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
