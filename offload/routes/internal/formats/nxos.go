package formats

import "strings"

// nxosRoute is the routing table of NX-OS. A route without a best unicast next
// hop is not in use.
//
//	192.0.2.0/24, ubest/mbest: 1/0
var nxosRoute = listing{"NX-OS show route", signature(
	`IP(v6)? Rout(e|ing) Table for VRF "`, `ADDR/\d+, (\d+ )?(ubest|ucast)`,
), stateless(parseNXOSRoute)}

func parseNXOSRoute(line string, out *sink) error {
	words := strings.Fields(line)
	switch destination := trimPunctuation(words[0]); {
	case hasLength(destination):
		return out.beginPath(destination, word(words, 1) != "0" && !strings.HasPrefix(word(words, 2), "0/"))
	case hasPrefixFold(destination, "IP") && strings.EqualFold(word(words, 4), "VRF"):
		out.enterVRF(trimPunctuation(word(words, 5)))
	}
	return nil
}

// nxosForwarding is "show forwarding route", whose rows are like those of CEF.
var nxosForwarding = listing{"NX-OS show forwarding", signature(
	`IPv[46] routes for table `, `Prefix +\| Next-hop +\| Interface`,
), func([]byte) lineParser {
	var rows cefParser
	return func(line string, out *sink) error {
		if table := wordAfter(line, " routes for table "); table != "" {
			out.enterVRF(strings.TrimSuffix(table, "/base"), "0x1", "0x80000001")
			return nil
		}
		return rows.parse(line, out)
	}
}}
