// Package lpmtest has the tables, probes and reference for testing anything that
// must find the longest prefix.
package lpmtest

import (
	"maps"
	"net/netip"
	"slices"

	"pgregory.net/rapid"
)

// Table generates prefixes of both families and any length, with next hops up to
// maxHop. They nest and touch often, also at the ends of the address space.
func Table(maxHop uint16) *rapid.Generator[map[netip.Prefix]uint16] {
	return rapid.Custom(func(t *rapid.T) map[netip.Prefix]uint16 {
		table := map[netip.Prefix]uint16{}
		for _, size := range []int{4, 16} {
			b := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0xff, 0x5a}), size, size).Draw(t, "start")
			for range rapid.IntRange(0, 40).Draw(t, "routes") {
				bit := rapid.IntRange(0, 8*size-1).Draw(t, "flipped")
				b[size-1-bit/8] ^= 1 << (bit % 8)
				addr, _ := netip.AddrFromSlice(b)
				length := 8*size - rapid.IntRange(0, 8*size).Draw(t, "host bits")
				table[netip.PrefixFrom(addr, length).Masked()] = rapid.Uint16Max(maxHop).Draw(t, "hop")
			}
		}
		return table
	})
}

// Edges returns the first and last address of p, and their neighbours outside it.
func Edges(p netip.Prefix) []netip.Addr {
	b := p.Addr().AsSlice()
	for bit := p.Bits(); bit < 8*len(b); bit++ {
		b[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(b)
	edges := []netip.Addr{p.Addr().Prev(), p.Addr(), last, last.Next()}
	return slices.DeleteFunc(edges, func(a netip.Addr) bool { return !a.IsValid() })
}

// Probes returns every address at which the table's answer can change.
func Probes(table map[netip.Prefix]uint16) []netip.Addr {
	probes := slices.Concat(Edges(netip.MustParsePrefix("0.0.0.0/0")), Edges(netip.MustParsePrefix("::/0")))
	for _, p := range slices.SortedFunc(maps.Keys(table), netip.Prefix.Compare) {
		probes = append(probes, Edges(p)...)
	}
	return probes
}

// Scan tries every prefix, and returns the next hop of the longest that matches, or -1.
func Scan(table map[netip.Prefix]uint16, addr netip.Addr) int {
	hop, longest := -1, -1
	for p, h := range table {
		if p.Contains(addr) && p.Bits() > longest {
			hop, longest = int(h), p.Bits()
		}
	}
	return hop
}
