package routes

import (
	"net/netip"
	"slices"
)

// Edges returns, sorted, the addresses at which a wrong match is likeliest: the
// first and last of up to n sampled routes, and their neighbours outside, which
// the table may not cover. Like Destinations, it leaves out what is never forwarded.
func (t *Table) Edges(f Family, n int, seed uint64) []netip.Addr {
	var edges []netip.Addr
	for prefix := range t.Only(f).Sample(n, seed).All(f) {
		first, last := prefix.Addr(), lastAddress(prefix)
		for _, a := range []netip.Addr{first.Prev(), first, last, last.Next()} {
			if a.IsGlobalUnicast() && offLimitsIndex(netip.PrefixFrom(a, a.BitLen())) < 0 {
				edges = append(edges, a)
			}
		}
	}
	slices.SortFunc(edges, netip.Addr.Compare)
	return slices.Compact(edges)
}

func lastAddress(p netip.Prefix) netip.Addr {
	b := p.Addr().AsSlice()
	for bit := p.Bits(); bit < 8*len(b); bit++ {
		b[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(b)
	return last
}
