package formats

import (
	"errors"
	"strconv"
	"strings"
)

// junosForwarding is "show route forwarding-table", brief and extensive.
//
//	192.0.2.0/24       user     0 10.0.0.1    ucst   601   3 ge-0/0/0.0
//	Destination:  192.0.2.0/24
//	  Route type: user
var junosForwarding = listing{"Junos forwarding table", signature(
	`Routing table: (\S+\.)?inet6?\b`, `Destination +Type +RtRef`,
), func([]byte) lineParser { return new(junosForwardingParser).parse }}

type junosForwardingParser struct {
	system       junosSystem
	defaultRoute string
}

func (p *junosForwardingParser) parse(line string, out *sink) error {
	line = strings.TrimSpace(line)
	p.system.parseHeading(line)
	if name, ok := field(line, "Routing table"); ok {
		p.defaultRoute = enterJunosInstance(p.system.qualify(name), out)
		return nil
	}
	words := strings.Fields(line)
	if hasPrefixFold(line, "Destination: ") {
		words = words[1:]
	}
	if hasPrefixFold(line, "Route type: ") {
		words = words[2:]
	}
	switch first := words[0]; {
	case isDefault(first) && p.defaultRoute == "":
		return errors.New(`"default" has no "Routing table:" heading above it: capture the listing unfiltered`)
	case isDefault(first):
		return out.beginPath(p.defaultRoute, isJunosRouteType(word(words, 1)))
	case hasLength(first) && isGroupAndSource(first):
		out.endPath()
		out.note(otherFamily)
	case hasLength(first):
		return out.beginPath(first, isJunosRouteType(word(words, 1)))
	case isJunosRouteType(first) && (len(words) == 1 || isNumber(words[1])): // below its prefix
		out.setActive(true)
	}
	return nil
}

// isGroupAndSource tells an entry that is longer than an address, as those of multicast are.
func isGroupAndSource(entry string) bool {
	addr, length, _ := strings.Cut(entry, "/")
	bits, _ := strconv.Atoi(length)
	return strings.Count(addr, ".") > 3 || bits > 128
}

// isJunosRouteType excepts the entries that every table has (perm), among them
// a default that rejects, and those of interfaces that are down (iddn).
func isJunosRouteType(w string) bool {
	switch strings.ToLower(w) {
	case "user", "intf", "interface", "dest", "destination":
		return true
	}
	return false
}
