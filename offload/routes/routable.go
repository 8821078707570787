package routes

import (
	"net/netip"
	"slices"
)

// offLimits lists the ranges that a router does not forward to, and those that
// the bed numbers its own links from.
var offLimits = []struct {
	prefix netip.Prefix
	name   string
}{
	{netip.MustParsePrefix("0.0.0.0/8"), "\"this network\""},
	{netip.MustParsePrefix("127.0.0.0/8"), "loopback"},
	{netip.MustParsePrefix("169.254.0.0/16"), "link-local"},
	{netip.MustParsePrefix("198.18.0.0/15"), "the test bed's own range"},
	{netip.MustParsePrefix("224.0.0.0/4"), "multicast"},
	{netip.MustParsePrefix("240.0.0.0/4"), "reserved"},
	{netip.MustParsePrefix("224.0.0.0/3"), "multicast and reserved"},
	{netip.MustParsePrefix("::1/128"), "loopback"},
	{netip.MustParsePrefix("::/96"), "IPv4-compatible"},
	{netip.MustParsePrefix("::ffff:0:0/96"), "IPv4-mapped"},
	{netip.MustParsePrefix("2001:2::/48"), "the test bed's own range"},
	{netip.MustParsePrefix("fe80::/10"), "link-local"},
	{netip.MustParsePrefix("ff00::/8"), "multicast"},
}

// offLimitsIndex returns the first range of offLimits that holds all of p, or -1.
func offLimitsIndex(p netip.Prefix) int {
	for i := range offLimits {
		if r := &offLimits[i].prefix; r.Bits() <= p.Bits() && r.Contains(p.Addr()) {
			return i
		}
	}
	return -1
}

// LeftOut counts the routes that Routable dropped for one reason.
type LeftOut struct {
	Reason  string       `json:"reason"`
	Count   int          `json:"count"`
	Example netip.Prefix `json:"example"`
}

// Routable returns t without the routes that must not be loaded: those inside
// loopback, link-local, multicast and reserved space, and inside the bed's own
// 198.18.0.0/15 and 2001:2::/48. Routes that merely cover such a range, as a
// default route does, stay.
func (t *Table) Routable() (*Table, []LeftOut) {
	leftOut := make([]LeftOut, len(offLimits))
	routable := t.filter(func(p netip.Prefix) bool {
		i := offLimitsIndex(p)
		if i < 0 {
			return true
		}
		if leftOut[i].Count == 0 {
			r := offLimits[i]
			leftOut[i] = LeftOut{Reason: "inside " + r.prefix.String() + ", " + r.name, Example: p}
		}
		leftOut[i].Count++
		return false
	})
	return routable, slices.DeleteFunc(leftOut, func(l LeftOut) bool { return l.Count == 0 })
}
