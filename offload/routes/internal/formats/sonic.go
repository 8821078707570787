package formats

import (
	"encoding/json"
	"strings"
)

// sonicJSON is a dump of SONiC's APPL_DB, whose routes have the keys
// ROUTE_TABLE:[VRF:]PREFIX. SONiC's "show ip route" is FRR's.
var sonicJSON = routerJSON{"SONiC APPL_DB", patterns(`"[A-Z_]+_TABLE:[^"]+"\s*:\s*\{`),
	func() jsonRule { return readSONiCJSON }}

func readSONiCJSON(keys []string, dec *json.Decoder, out *sink) (bool, error) {
	prefix, ok := strings.CutPrefix(keyAbove(keys, 0), "ROUTE_TABLE:")
	if !ok {
		return false, nil
	}
	vrf := ""
	if strings.HasPrefix(prefix, "Vrf") || strings.HasPrefix(prefix, "mgmt:") {
		vrf, prefix, _ = strings.Cut(prefix, ":")
	}
	out.stayInVRF(vrf)
	if err := out.beginPath(prefix, true); err != nil {
		return true, err
	}
	return true, dec.Decode(new(json.RawMessage))
}
