package formats

import (
	"encoding/json"
	"slices"
)

// aristaJSON is "show ip route | json" and "show ip bgp | json" of EOS:
//
//	{"vrfs": {VRF: {"routes" or "bgpRouteEntries": {PREFIX: {...}}}}}
var aristaJSON = routerJSON{"Arista JSON", append(patterns(`"vrfs"\s*:\s*\{`, `"(routes|bgpRouteEntries)"\s*:\s*\{`), prefixAsKey),
	func() jsonRule { return readAristaJSON }}

type aristaPath struct{ RouteType struct{ Active bool } }

func readAristaJSON(keys []string, dec *json.Decoder, out *sink) (bool, error) {
	table := keyAbove(keys, 1)
	if keyAbove(keys, 3) != "vrfs" || table != "routes" && table != "bgpRouteEntries" {
		return false, nil
	}
	route := struct {
		HardwareProgrammed bool
		BGPRoutePaths      []aristaPath
	}{HardwareProgrammed: true}
	if err := dec.Decode(&route); err != nil {
		return true, err
	}
	active := route.HardwareProgrammed
	if table == "bgpRouteEntries" {
		active = slices.ContainsFunc(route.BGPRoutePaths, func(p aristaPath) bool { return p.RouteType.Active })
	}
	out.stayInVRF(keyAbove(keys, 2))
	return true, out.beginPath(keyAbove(keys, 0), active)
}
