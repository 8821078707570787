package kmod

import (
	"maps"
	"net/netip"
	"slices"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

// The programs mask each answer with zero and put it into the next destination.
// Under another mask the answers show whether it got there.
func TestDependentLookupsFeedOnTheAnswerBefore(t *testing.T) {
	testenv.NeedRoot(t)
	for _, family := range [][2]string{{"32.0.0.0/8", "33.0.0.0/8"}, {"2000::/8", "2100::/8"}} {
		even, odd := netip.MustParsePrefix(family[0]), netip.MustParsePrefix(family[1])
		req := Request{Destinations: []netip.Addr{even.Addr()}, Lookups: 4, Batch: 4}
		for _, algorithm := range []string{"dir-24-8", "bsearch", "lpm-trie"} {
			table, err := OpenTable(TableSpec{Algorithm: algorithm, IPv6: even.Addr().Is6(), Routes: maps.All(map[netip.Prefix]uint16{even: 1, odd: 2})})
			if err != nil {
				t.Fatal(err)
			}
			defer table.Close()
			batch := table.engine.(*tableEngine).batch
			batch.zero = 1
			for dependent, want := range map[bool][]int32{false: {1, 1, 1, 1}, true: {1, 2, 1, 2}} {
				req.Dependent = dependent
				if _, err := table.Time(t.Context(), req); err != nil || !slices.Equal(batch.hops[:4], want) {
					t.Errorf("%s in %s, dependent %t: next hops %v, want %v: %v", even.Addr(), algorithm, dependent, batch.hops[:4], want, err)
				}
			}
		}
	}
}
