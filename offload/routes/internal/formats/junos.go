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
), stateless(parseJunosRoute)}

// Both, active, and for forwarding only.
const junosActiveMarks = "*+#"

func parseJunosRoute(line string, out *sink) error {
	words := strings.Fields(line)
	isMarked := func(w string) bool { return w != "" && strings.IndexByte(junosActiveMarks, w[0]) >= 0 }
	active := isMarked(words[0]) && word(words, 1) != "="
	if strings.HasSuffix(words[0], ":") && hasPrefixFold(word(words, 2), "destinations") {
		enterJunosTable(strings.TrimSuffix(words[0], ":"), out)
		out.setTotal(word(words, 5)) // the active ones: hidden routes are counted but not listed
		return nil
	}
	for len(words) > 1 && len(words[0]) == 1 { // the columns for activity and validation
		words = words[1:]
	}
	switch {
	case hasLength(words[0]) && !strings.EqualFold(word(words, 1), "Originating"): // that one resolves a next hop
		return out.beginPath(words[0], active || isMarked(word(words, 1)))
	case active:
		out.setActive(true)
	}
	return nil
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
