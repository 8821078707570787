package formats

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
)

// frrJSON is "show ip route json" and "show bgp json" of FRR, in which each
// prefix is the key of its paths.
var frrJSON = routerJSON{"FRR JSON", patterns(
	`"(vrfName|vrfId|tableVersion|pathFrom|bestpath)"\s*:|"(selected|installed)"\s*:\s*(true|false)`,
	// An inventory may have the same keys, but not a list of paths.
	prefixAsKey.String()+`\s*(\[\s*\{|\{(?s:.*)"(paths|bestpath|best|nextHop)"\s*:)`,
), func() jsonRule { return new(frrJSONReader).read }}

var frrOtherFamily = regexp.MustCompile(`^(routeDistinguishers|l2VpnEvpn|ipv[46](Multicast|Vpn|Encap|Flowspec))$`)

type frrJSONReader struct{ vrf string } // of the BGP table

type frrPath struct {
	VRFName                     string
	Table                       int
	Selected, Installed, Failed bool
	Best                        bool
	Bestpath                    any // true, or in the detailed form {"overall": true}
	Paths                       []frrPath
}

func (p frrPath) active() bool {
	detail, _ := p.Bestpath.(map[string]any)
	return (p.Selected || p.Installed) && !p.Failed || p.Best || p.Bestpath == true || detail["overall"] == true ||
		slices.ContainsFunc(p.Paths, frrPath.active)
}

func (r *frrJSONReader) read(keys []string, dec *json.Decoder, out *sink) (bool, error) {
	key := keyAbove(keys, 0)
	switch {
	case key == "vrfName":
		err := dec.Decode(&r.vrf)
		out.enterVRF(r.vrf)
		return true, err
	case key == "totalRoutes":
		var total json.Number
		err := dec.Decode(&total)
		out.setTotal(total.String())
		return true, err
	case !hasLength(key):
		if frrOtherFamily.MatchString(key) {
			out.note(otherFamily)
			return true, jsonRule(skipRoutes).visit(keys, dec, out)
		}
		return false, nil
	}
	var paths oneOrMore[frrPath]
	if err := dec.Decode(&paths); err != nil {
		return true, err
	}
	for _, p := range paths {
		out.stayInVRF(r.vrfOf(p, keys))
		if err := out.beginPath(key, p.active()); err != nil {
			return true, err
		}
	}
	return true, nil
}

func (r *frrJSONReader) vrfOf(p frrPath, keys []string) string {
	vrf := cmp.Or(p.VRFName, r.vrf)
	if vrf == "" && len(keys) > 1 && keys[0] != "routes" && keys[0] != "[]" { // "vrf all"
		vrf = keys[0]
	}
	if table := strconv.Itoa(p.Table); isDefault(vrf) && p.Table != 0 && !slices.Contains(linuxMainTable, table) {
		return table
	}
	return vrf
}

// skipRoutes walks past a table, which may be too large to decode at once.
func skipRoutes(keys []string, _ *json.Decoder, out *sink) (bool, error) {
	if hasLength(keyAbove(keys, 0)) {
		out.progress()
	}
	return false, nil
}
