package routes

import (
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func TestMatcherAgreesWithLinearSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prefixes := rapid.SliceOf(anyPrefix).Draw(t, "prefixes")
		addrs := rapid.SliceOf(anyAddr).Draw(t, "addrs")
		for _, p := range prefixes {
			addrs = append(addrs, p.Addr())
		}
		matcher := NewMatcher(New(prefixes...))
		for _, a := range addrs {
			var want netip.Prefix
			for _, p := range prefixes {
				if p.Contains(a) && p.Bits() > want.Bits() {
					want = p.Masked()
				}
			}
			if got, ok := matcher.Match(a); got != want || ok != want.IsValid() {
				t.Fatalf("%v matched %v, want %v", a, got, want)
			}
		}
	})
}

func TestNextHopSpreadsRegularTables(t *testing.T) {
	for _, spec := range []string{"synthetic:contiguous-32:8000", "synthetic:contiguous-48:8000"} {
		var routes [8]int
		for _, p := range everyRoute(mustOpen(t, spec)) {
			routes[NextHop(p, len(routes))]++
		}
		for hop, n := range routes {
			if n < 880 || n > 1120 {
				t.Errorf("%s: hop %d has %d routes, want about 1000", spec, hop, n)
			}
		}
	}
}

func TestRoutable(t *testing.T) {
	stay := []string{"0.0.0.0/0", "0.0.0.0/1", "10.0.0.0/8", "198.16.0.0/14", "::/0", "2001::/23", "fc00::/7"}
	leave := []string{"127.0.0.1/32", "198.18.0.0/15", "198.19.7.0/24", "::ffff:1.2.3.0/120", "fe80::/64"}
	got, leftOut := tableOf(append(leave, stay...)...).Routable()
	if got.Checksum() != tableOf(stay...).Checksum() {
		t.Errorf("kept %v, want %v", everyRoute(got), stay)
	}
	want := []LeftOut{
		{"inside 127.0.0.0/8, loopback", 1, netip.MustParsePrefix("127.0.0.1/32")},
		{"inside 198.18.0.0/15, the test bed's own range", 2, netip.MustParsePrefix("198.18.0.0/15")},
		{"inside ::ffff:0.0.0.0/96, IPv4-mapped", 1, netip.MustParsePrefix("::ffff:1.2.3.0/120")},
		{"inside fe80::/10, link-local", 1, netip.MustParsePrefix("fe80::/64")},
	}
	if diff := cmp.Diff(want, leftOut, cmpopts.EquateComparable(netip.Prefix{})); diff != "" {
		t.Error(diff)
	}
}
