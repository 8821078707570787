package routes

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func destinations(t *testing.T, table *Table, f Family, p Pattern, workingSet int) []netip.Addr {
	t.Helper()
	addrs, err := table.Destinations(f, p, workingSet, 1)
	if err != nil {
		t.Fatal(err)
	}
	return addrs
}

func tally(addrs []netip.Addr) map[netip.Addr]int {
	counts := map[netip.Addr]int{}
	for _, a := range addrs {
		counts[a]++
	}
	return counts
}

func TestDestinationsAreCoveredAndOrdinary(t *testing.T) {
	forbidden := NewMatcher(tableOf("0.0.0.0/8", "240.0.0.0/4", "198.18.0.0/15", "2001:2::/48"))
	rapid.Check(t, func(t *rapid.T) {
		table := New(rapid.SliceOf(anyPrefix).Draw(t, "prefixes")...)
		f := rapid.SampledFrom([]Family{IPv4, IPv6}).Draw(t, "family")
		pattern := rapid.SampledFrom([]Pattern{One, Sweep, Random, Zipf}).Draw(t, "pattern")
		addrs, err := table.Destinations(f, pattern, 200, rapid.Uint64().Draw(t, "seed"))
		if routable, _ := table.Routable(); (err != nil) != (routable.Len(f) == 0) {
			t.Fatalf("%d routable routes, error %v", routable.Len(f), err)
		}
		matcher := NewMatcher(table)
		for _, a := range addrs {
			_, covered := matcher.Match(a)
			_, bad := forbidden.Match(a)
			if !covered || bad || !a.IsGlobalUnicast() || a.Is4In6() || FamilyOf(a) != f {
				t.Fatalf("picked %v", a)
			}
		}
	})
}

func TestWorkingSet(t *testing.T) {
	for name, tt := range map[string]struct {
		table     *Table
		ask, want int
	}{
		"default route":         {tableOf("0.0.0.0/0"), 5000, 5000},
		"fewer addresses":       {tableOf("10.0.0.0/22", "10.0.1.0/24", "11.0.0.1/32"), 5000, 1025},
		"half of it off limits": {tableOf("198.16.0.0/14"), 200_000, 1 << 17},
	} {
		addrs := destinations(t, tt.table, IPv4, Random, tt.ask)
		if distinct := len(tally(addrs)); len(addrs) != tt.want || distinct != tt.want {
			t.Errorf("%s: %d addresses, %d distinct, want %d", name, len(addrs), distinct, tt.want)
		}
	}
}

func TestIPv6DefaultRouteMeansGlobalUnicast(t *testing.T) {
	for _, a := range destinations(t, tableOf("::/0"), IPv6, Random, 1000) {
		if !globalUnicast.Contains(a) {
			t.Fatalf("picked %v", a)
		}
	}
}

func TestRoutesArePickedEquallyWhateverTheirSize(t *testing.T) {
	table := tableOf("11.0.0.0/8", "12.0.0.0/24")
	small := 0
	for _, a := range destinations(t, table, IPv4, Random, 200) {
		if table.At(IPv4, 1).Contains(a) {
			small++
		}
	}
	if small != 100 {
		t.Errorf("the /24 got %d of 200 addresses", small)
	}
}

func TestSweepIsRandomSorted(t *testing.T) {
	table := mustOpen(t, "synthetic:full-view:10k")
	random := destinations(t, table, IPv6, Random, 500)
	if slices.IsSortedFunc(random, netip.Addr.Compare) {
		t.Error("random destinations are sorted")
	}
	slices.SortFunc(random, netip.Addr.Compare)
	if !slices.Equal(destinations(t, table, IPv6, Sweep, 500), random) {
		t.Error("the sweep is not the same addresses in order")
	}
}

func TestZipfWeights(t *testing.T) {
	var counts []int
	for _, n := range tally(destinations(t, tableOf("0.0.0.0/0"), IPv4, Zipf, 12)) {
		counts = append(counts, n)
	}
	slices.Sort(counts)
	if want := []int{1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 6, 12}; !slices.Equal(counts, want) {
		t.Errorf("got %v, want %v", counts, want)
	}
}

func TestDestinationsRefuse(t *testing.T) {
	table := tableOf("10.0.0.0/8", "fe80::/64")
	for _, tt := range []struct {
		f          Family
		p          Pattern
		workingSet int
	}{{IPv4, "spiral", 1}, {IPv4, Random, 0}, {IPv4, Random, maxRoutes + 1}, {IPv6, One, 1}} {
		if _, err := table.Destinations(tt.f, tt.p, tt.workingSet, 1); err == nil {
			t.Errorf("%v: no error", tt)
		}
	}
}

// Old results stay comparable only while a seed keeps its meaning.
func TestDestinationsNeverChange(t *testing.T) {
	table := tableOf("0.0.0.0/0", "10.0.0.0/8", "10.1.2.0/28", "::/0", "2001:db8::/32", "2001:db8::/126")
	for pattern, want := range map[Pattern]string{
		One:    "e5ba60e7eea42917",
		Sweep:  "9aa93105176458d9",
		Random: "798c70118be4d6cf",
		Zipf:   "237582c0ec5ab9ff",
	} {
		sum := sha256.Sum256(fmt.Append(nil, destinations(t, table, IPv4, pattern, 100), destinations(t, table, IPv6, pattern, 100)))
		if got := fmt.Sprintf("%x", sum[:8]); got != want {
			t.Errorf("%s: got %s, want %s", pattern, got, want)
		}
	}
}
