package formats

import "strings"

// huawei is "display ip routing-table" and "display fib" of VRP, and of H3C.
//
//	192.0.2.0/24  Static 60   0    RD  10.0.0.1   GE0/0/1
//	Destination  : 2001:DB8::    PrefixLength : 48
var huawei = listing{"Huawei display", signature(
	`Destination/Mask +(Proto|Nexthop)`, `Destinations : \d+\s+Routes : \d`, `Route Flags: R - relay`,
	`Destination *: +ADDR +Prefix ?Length`, `Destination *: ADDR/\d+\s+Protocol *:`,
), func([]byte) lineParser { return new(huaweiParser).parse }}

var huaweiPublic = []string{"Public", "_public_"}

type huaweiParser struct {
	byProtocol bool // the listing has a part for active routes and one for inactive ones
	inactive   bool
}

func (p *huaweiParser) parse(line string, out *sink) error {
	line = strings.TrimSpace(line)
	if first := firstWord(line); hasLength(first) {
		return out.beginPath(first, !p.inactive)
	}
	if destination, ok := field(line, "Destination"); ok {
		if !hasLength(destination) {
			destination += "/" + line[strings.LastIndexAny(line, " :")+1:]
		}
		return out.beginPath(destination, !p.inactive)
	}
	if _, state, ok := strings.Cut(line, "State"); ok {
		if state, ok := field(state, ""); ok {
			out.setActive(strings.EqualFold(state, "Active"))
		}
	}
	p.parseHeading(line, out)
	return nil
}

func (p *huaweiParser) parseHeading(line string, out *sink) {
	if vrf, ok := field(line, "Routing Tables", "Routing Table", "FIB Table", "IPv6 FIB Table"); ok {
		*p = huaweiParser{}
		out.enterVRF(vrf, huaweiPublic...)
	}
	if total, ok := field(line, "Destinations", "Total number of Routes"); ok && !p.byProtocol {
		out.setTotal(total)
	}
	switch vrf, rest, _ := strings.Cut(line, " "); {
	case strings.HasSuffix(line, "ctive>"):
		p.inactive = strings.HasSuffix(line, "<Inactive>")
	case hasPrefixFold(rest, "Routing Table :"): // the protocol follows
		*p = huaweiParser{byProtocol: true}
		out.enterVRF(vrf, huaweiPublic...)
	}
}
