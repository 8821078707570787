package formats

import "strings"

// junosRoute is "show route" of Junos: brief, terse, detail and extensive.
//
//	192.0.2.0/24       *[BGP/170] 3d 03:12:24
//	* V 192.0.2.0/24    B 170
//	192.0.2.0/24 (1 entry, 1 announced)
//	        *BGP    Preference: 170/-101
var junosRoute = listing{"Junos show route", signature(
	`\S+\.\d+: \d+ destinations`, `(ADDR/\d+)? +[*+@#-]?\[[a-z-]+/\d+`, `ADDR/\d+ \(\d+ entr(y|ies), \d+ announced`,
	`A (V )?Destination +P Prf`, `Prefix\s+Nexthop\s+MED\s+Lclpref`,
), func([]byte) lineParser { return new(junosRouteParser).parse }}

// Both, active, and for forwarding only.
const junosActiveMarks = "*+#"

type junosRouteParser struct{ system junosSystem }

func (p *junosRouteParser) parse(line string, out *sink) error {
	words := strings.Fields(line)
	isMarked := func(w string) bool { return w != "" && strings.IndexByte(junosActiveMarks, w[0]) >= 0 }
	active := isMarked(words[0]) && word(words, 1) != "="
	p.system.parseHeading(strings.TrimSpace(line))
	// "Limit/Threshold: 64/64 destinations" is not the heading of a table.
	if table, ok := strings.CutSuffix(words[0], ":"); ok && isNumber(word(words, 1)) && hasPrefixFold(word(words, 2), "destinations") {
		enterJunosTable(p.system.qualify(table), out)
		out.setTotal(word(words, 5)) // the active ones: hidden routes are counted but not listed
		return nil
	}
	for len(words) > 1 && len(words[0]) == 1 { // the columns for activity and validation
		words = words[1:]
	}
	switch {
	case isOneOf(word(words, 1), junosCitations):
	case hasLength(words[0]):
		return out.beginPath(words[0], active || isMarked(word(words, 1)))
	case active:
		out.setActive(true)
	}
	return nil
}

// What follows a prefix that resolves a route's next hop, or contributes to an aggregate.
var junosCitations = []string{"Originating", "proto"}

// A junosSystem is the name of a logical system, or "" for the main one. Each
// has an inet.0 and instances of its own.
type junosSystem string

func (s *junosSystem) parseHeading(line string) {
	if name, ok := field(line, "logical-system", "Logical system"); ok {
		*s = junosSystem(name)
	}
}

// qualify renames a table so that its VRF is SYSTEM/INSTANCE.
func (s junosSystem) qualify(table string) string {
	switch {
	case s == "" || isDefault(string(s)) || strings.HasPrefix(table, "__"):
		return table
	case strings.HasPrefix(table, "inet.") || strings.HasPrefix(table, "inet6."):
		table = defaultVRF + "." + table
	}
	return string(s) + "/" + table
}

// enterJunosTable takes a name such as inet.0 or red.inet6.0. Tables with other
// numbers serve multicast and the resolution of next hops.
func enterJunosTable(name string, out *sink) {
	if rib, ok := strings.CutSuffix(name, ".0"); ok {
		enterJunosInstance(rib, out)
	} else {
		out.enterOtherFamily()
	}
}

// enterJunosInstance takes [INSTANCE.]FAMILY, and returns the family's default route.
func enterJunosInstance(name string, out *sink) (defaultRoute string) {
	dot := strings.LastIndexByte(name, '.')
	instance, family := name[:max(dot, 0)], strings.ToLower(name[dot+1:])
	switch {
	case family != "inet" && family != "inet6":
		out.enterOtherFamily()
	case strings.HasPrefix(instance, "__"): // internal to Junos
		out.enterVRF(noVRF)
	case instance == "":
		out.enterVRF(defaultVRF, "master", "inet.0", "inet6.0")
	default:
		out.enterVRF(instance, "master")
	}
	if family == "inet6" {
		return default6.String()
	}
	return default4.String()
}
