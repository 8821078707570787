package routes

import (
	"net/netip"

	"github.com/gaissmai/bart"
)

// NextHop returns which of hops next hops, from 0 to hops-1, the route to p
// uses. Nested prefixes get independent answers, so a router that matches the
// wrong one is likely to send the frame to the wrong neighbour.
func NextHop(p netip.Prefix, hops int) int {
	return int(hash(p) % uint64(hops))
}

func hash(p netip.Prefix) uint64 {
	n := numberOf(p.Masked().Addr())
	return mix(mix(mix(uint64(p.Bits())+1)^n.hi) ^ n.lo)
}

// Matcher is the longest-prefix match that routers are checked against. It is
// safe for concurrent use.
type Matcher struct {
	trie bart.Lite
}

// NewMatcher returns a matcher for both families of t.
func NewMatcher(t *Table) *Matcher {
	m := new(Matcher)
	for _, f := range []Family{IPv4, IPv6} {
		for p := range t.All(f) {
			m.trie.Insert(p)
		}
	}
	return m
}

// Match returns the longest prefix that covers a, and whether there is one.
func (m *Matcher) Match(a netip.Addr) (netip.Prefix, bool) {
	return m.trie.LookupPrefixLPM(netip.PrefixFrom(a, a.BitLen()))
}
