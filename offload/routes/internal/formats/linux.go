package formats

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

var (
	// What may come before a destination: its type, and the command in a script.
	ipRouteOpeners = []string{
		"unicast", "local", "broadcast", "multicast", "anycast", "nat", "blackhole", "unreachable", "prohibit", "throw",
		"sudo", "ip", "-4", "-6", "route", "ro", "r", "a", "add", "replace", "append", "to",
	}
	// Keywords whose value is an address or prefix.
	ipRouteAddressKeys = []string{"via", "inet", "inet6", "src", "from", "dst"}
)

// ipRoute reads the output of ip route and ip -6 route.
type ipRoute struct {
	valueWrapped bool // the last line broke between a keyword and its address
	table        string
}

func newIPRoute([]byte) lineParser { return new(ipRoute).parse }

func (p *ipRoute) parse(line string, out *sink) error {
	line, _, _ = strings.Cut(line, "#")
	words := strings.Fields(strings.ToLower(line))
	continued := p.valueWrapped
	p.valueWrapped = slices.Contains(ipRouteAddressKeys, word(words, len(words)-1))

	for len(words) > 0 && (slices.Contains(ipRouteOpeners, words[0]) || strings.HasSuffix(words[0], "bin/ip")) {
		words = words[1:]
	}
	destination := trimPunctuation(word(words, 0))
	if continued && isAddr(destination) || destination == "nexthop" {
		return nil
	}
	if !resemblesRoute(destination) {
		out.noteStrays(words)
		return nil
	}
	if table := valueOf("table", words); out.count == 0 {
		p.table = table
	} else if table != p.table {
		out.note(tablesMerged)
	}
	if isDefault(destination) {
		return out.addDefault(ipRouteFamily(words))
	}
	if isMaskOf(destination, word(words, 1)) {
		destination += "/" + words[1]
	}
	return out.addText(destination)
}

// ipRouteFamily returns an address of the route's family, if its words tell.
func ipRouteFamily(words []string) netip.Addr {
	switch {
	case slices.Contains(words, "pref"):
		return netip.IPv6Unspecified()
	case valueOf("scope", words) != "": // IPv6 routes have none
		return netip.IPv4Unspecified()
	case valueOf("via", words) == "inet6": // named only when the gateway's family differs
		return netip.IPv4Unspecified()
	}
	return firstAddr([]string{valueOf("via", words), valueOf("src", words)})
}

func valueOf(keyword string, words []string) string {
	if i := slices.Index(words, keyword); i >= 0 {
		return word(words, i+1)
	}
	return ""
}

// parseNetTools reads route -n and netstat -rn: DESTINATION GATEWAY GENMASK for
// IPv4, and PREFIX NEXTHOP for IPv6.
func parseNetTools(line string, out *sink) error {
	words := strings.Fields(line)
	destination, mask := word(words, 0), word(words, 2)
	switch {
	case hasLength(destination):
		return out.addText(destination)
	case isDefault(destination) && mask == "0.0.0.0":
		return out.add(default4)
	case resemblesRoute(destination) && mask == "":
		return fmt.Errorf("the route to %.60q is truncated: capture the table again", destination)
	case resemblesRoute(destination):
		return out.addText(destination + "/" + mask)
	case isAddr(mask) && strings.HasPrefix(mask, "255."):
		return fmt.Errorf("%.60q is a name, not an address: list the routes with -n", destination)
	}
	out.noteStrays(words)
	return nil
}
