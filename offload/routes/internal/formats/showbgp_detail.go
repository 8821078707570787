package formats

import (
	"regexp"
	"strings"
)

// An entry of a VPN table starts with its route distinguisher.
var vpnEntry = regexp.MustCompile(`^(?:[\d.]+:\d+:([\d.]+/\d+)|\[[\d.]+:\d+\]([\da-fA-F:]+/\d+))$`)

// parseDetail reads the detailed form of [showBGP]:
//
//	BGP routing table entry for 192.0.2.0/24, version 7
//	Paths: (1 available, best #1, table default)
//	      Origin IGP, localpref 100, valid, external, best
func (p *showBGPParser) parseDetail(line string, out *sink) error {
	if entry, ok := after(line, "BGP routing table entry for "); ok {
		err := p.beginEntry(firstWord(entry), out)
		// IOS XR. Outside a VRF, this is a VPN route as it was received.
		if strings.Contains(entry, "Route Distinguisher") && out.vrf.current == defaultVRF {
			out.setVRF(noVRF)
			out.note(otherFamily)
		}
		return err
	}
	if entry, ok := after(line, "BGP routing table entry information of "); ok { // Huawei
		return p.beginEntry(strings.TrimSuffix(entry, ":"), out)
	}
	if hasPrefixFold(line, "Paths: (") && !p.otherFamily {
		switch vrf := wordAfter(line, ", table ") + wordAfter(line, ", vrf "); {
		case strings.Contains(line, ", no table"):
			out.setVRF(noVRF)
		case vrf != "":
			out.setVRF(vrf, "Default-IP-Routing-Table")
		}
	}
	if namesBestPath(line) {
		out.setActive(true)
	}
	return nil
}

// namesBestPath excepts "best #0" and "best-external".
func namesBestPath(line string) bool {
	_, rest, ok := strings.Cut(line, ", best")
	return ok && !strings.HasPrefix(rest, " #0") && !strings.HasPrefix(rest, "-") || strings.Contains(line, ", is best path")
}

func (p *showBGPParser) beginEntry(entry string, out *sink) error {
	if !strings.Contains(entry, "]") && (!strings.Contains(entry, ":") || !strings.Contains(entry, ".")) {
		return out.beginPath(entry, false)
	}
	m := vpnEntry.FindStringSubmatch(entry)
	switch {
	case m != nil && !p.otherFamily:
		// The line below says whether a VRF has imported it.
		out.enterVRF(p.vrf)
		err := out.beginPath(m[1]+m[2], false)
		out.setVRF(noVRF)
		return err
	case strings.HasPrefix(entry, "::"): // IPv4-mapped
		return out.beginPath(entry, false)
	}
	out.endPath()
	out.note(otherFamily)
	return nil
}
