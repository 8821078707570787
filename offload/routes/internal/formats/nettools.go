package formats

import (
	"fmt"
	"strings"
)

// netTools is route -n and netstat -rn on Linux: DESTINATION GATEWAY GENMASK for
// IPv4, and PREFIX NEXTHOP FLAGS METRIC for IPv6.
var netTools = listing{"route -n", signature(
	`Destination +Gateway +Genmask`, `Kernel IP(v6)? routing table`, `[\d.]+ +[\d.]+ +[\d.]+ +[U!][A-Z]* +\d`,
), stateless(parseNetTools)}

func parseNetTools(line string, out *sink) error {
	words := strings.Fields(line)
	destination, mask := word(words, 0), word(words, 2)
	switch {
	case destination == "0.0.0.0/96": // how net-tools writes the IPv4-mapped range
		return out.beginPath("::ffff:0.0.0.0/96", true)
	case hasLength(destination):
		// The metric -1 marks what the kernel answers if no route matches.
		return out.beginPath(destination, word(words, 3) != "-1")
	case isDefault(destination) && mask == "0.0.0.0":
		return out.beginPath(default4.String(), true)
	case resemblesRoute(destination) && mask == "":
		return fmt.Errorf("the route to %.60q is truncated: capture the table again", destination)
	case resemblesRoute(destination):
		return out.beginPath(destination+"/"+mask, true)
	case isAddr(mask) && strings.HasPrefix(mask, "255."):
		return fmt.Errorf("%.60q is a name, not an address: list the routes with -n", destination)
	}
	out.noteStrays(words)
	return nil
}
