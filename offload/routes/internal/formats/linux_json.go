package formats

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// ipRouteJSON is "ip -j route".
var ipRouteJSON = routerJSON{"ip -j route", patterns(`^\s*(\[\s*\]\s*)*\[\s*\{[^{]*"dst"\s*:`, `"flags"\s*:\s*\[`),
	func() jsonRule { return readIPRouteJSON }}

type ipRouteHop struct {
	Gateway string
	Via     *struct{} // a gateway of the other family
	Flags   []string
}

func (h ipRouteHop) alive() bool { return !slices.Contains(h.Flags, "dead") }

func readIPRouteJSON(_ []string, dec *json.Decoder, out *sink) (bool, error) {
	var route struct {
		ipRouteHop
		Dst, Pref, Scope string
		Table            any // a name or a number
		Nexthops         []ipRouteHop
	}
	if err := dec.Decode(&route); err != nil {
		return true, err
	}
	route.Dst = strings.TrimSpace(route.Dst)
	table := ""
	if route.Table != nil {
		table = fmt.Sprint(route.Table)
	}
	enterLinuxTable(table, out)
	hop, alive := route.ipRouteHop, route.alive()
	if len(route.Nexthops) > 0 {
		hop, alive = route.Nexthops[0], slices.ContainsFunc(route.Nexthops, ipRouteHop.alive)
	}
	if !isDefault(route.Dst) {
		if isNumber(route.Dst) { // an MPLS label
			out.note(otherFamily)
			return true, nil
		}
		return true, out.beginPath(route.Dst, alive)
	}
	family := firstAddr([]string{hop.Gateway})
	switch {
	case route.Pref != "":
		family = netip.IPv6Unspecified()
	case route.Scope != "", hop.Via != nil:
		family = netip.IPv4Unspecified()
	}
	return true, beginLinuxDefault(family, alive, out)
}
