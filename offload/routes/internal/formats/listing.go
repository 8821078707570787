package formats

import (
	"bytes"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// listing reads "show route" and "show bgp" from BIRD, FRR, Cisco, Arista and
// Junos. In all of them a route is a line on which only status codes come
// before the prefix:
//
//	O E2    192.0.2.0/24 [110/20] via 10.0.0.1
//	*>i192.0.2.0/24    10.0.0.1
//	192.0.2.0/24       *[BGP/170] 3d 03:12:24
type listing struct {
	gluedPathType bool         // NX-OS puts a letter, maybe a hex digit, before each BGP prefix
	subnetted     netip.Prefix // the last IOS heading: a classful network with its subnets' length
	tables        int
	foreignTable  bool // inside a Junos table that holds no IP unicast routes
}

func newListing(head []byte) lineParser {
	l := &listing{gluedPathType: bytes.Contains(head, []byte("Path type: i-internal"))}
	return l.parse
}

var (
	tableHeading = regexp.MustCompile(`(?i)^(?:(\S+): (\d+) destinations|Routing table: (\S+)|Table \S+:$|VRF:? \S+$|` +
		`Route Distinguisher: |IP(?:v6)? Rout(?:e|ing) Table for VRF)`)
	junosUnicast = regexp.MustCompile(`(?i)(^|\.)inet6?(\.[023])?$`)
	roaEntry     = regexp.MustCompile(`/\d+-\d+$`)
	frrTotal     = regexp.MustCompile(`^Displayed +(\d+) routes`)
	entryHeading = regexp.MustCompile(`(?i)^(?:BGP routing table|Routing) entry for (?:[\d.]+:\d+:([\d.]+/\d+)|([^\s,]+))(, \d+ known subnets)?`)
)

func (l *listing) parse(line string, out *sink) error {
	line = strings.TrimSpace(line)
	if l.enterTable(line, out) {
		return nil
	}
	words := strings.Fields(line)
	codes, destination, rest := l.split(words)
	switch {
	case l.foreignTable:
		if isDigit(line[0]) || hasLength(destination) {
			out.note("passed over a route in a table that is not IP unicast")
		}
	case strings.Contains(destination, "-") && roaEntry.MatchString(destination):
		out.note("passed over an RPKI entry, which is no route")
	case destination == "":
		return l.parseText(line, words, out)
	case slices.ContainsFunc(rest, func(w string) bool { return strings.EqualFold(w, "subnetted,") }):
		l.subnetted, _ = parsePrefix(withMask(destination, rest))
		if strings.EqualFold(word(rest, 1), "variably") {
			l.subnetted = netip.Prefix{}
		}
	case word(rest, 0) == "Originating": // Junos: the route that resolves a next hop
	case hasLength(withMask(destination, rest)):
		return out.addText(withMask(destination, rest))
	case isNetworkColumn(codes, destination, rest):
		return l.addClassful(destination, out)
	}
	return nil
}

// enterTable reports whether line is the heading of a table or VRF.
func (l *listing) enterTable(line string, out *sink) bool {
	m := tableHeading.FindStringSubmatch(line)
	if m == nil {
		return false
	}
	junosName := m[1] + m[3]
	l.foreignTable = junosName != "" && !junosUnicast.MatchString(junosName)
	if l.foreignTable {
		return true
	}
	n, _ := strconv.Atoi(m[2]) // absent but for Junos
	out.announced += n
	// One table for each family is the rule.
	if l.tables++; l.tables > 2 || l.tables == 2 && !strings.Contains(line, "6") {
		out.note(tablesMerged)
	}
	return true
}

// parseText reads a line that does not start with an address.
func (l *listing) parseText(line string, words []string, out *sink) error {
	if isDefault(words[0]) && word(words, 1) == "user" { // Junos forwarding table
		return out.addDefault(firstAddr(words))
	}
	if total := frrTotal.FindStringSubmatch(line); total != nil {
		n, _ := strconv.Atoi(total[1]) // digits
		out.announced += n
	}
	m := entryHeading.FindStringSubmatch(line)
	switch {
	case m == nil:
		if !slices.Contains([]string{"via", "*via"}, words[0]) {
			out.noteStrays(words)
		}
		return nil
	case m[3] != "":
		l.subnetted, _ = parsePrefix(m[2])
		return nil
	}
	return out.addText(m[1] + m[2])
}

// split returns the status codes of a line and the address or prefix that
// follows them, if one does.
func (l *listing) split(words []string) (codes, destination string, rest []string) {
	const maxCodeLetters = 4
	for i, w := range words {
		w = strings.TrimRight(w, ",")
		start := l.addressStart(w)
		if d := w[start:]; hasLength(d) || !strings.Contains(d, "/") && resemblesAddr(d) {
			if codes += w[:start]; countLetters(codes) > maxCodeLetters || strings.Contains(codes, ":") {
				break
			}
			return codes, d, words[i+1:]
		}
		codes += w
		if countLetters(codes) > maxCodeLetters || !isCode(w) {
			break
		}
	}
	return "", "", nil
}

// addressStart returns the length of the codes that are glued to an address,
// as in "*>i2001:db8::/32".
func (l *listing) addressStart(w string) int {
	start := len(w) - len(strings.TrimLeft(w, "*>=|+-#@%&?"))
	if l.gluedPathType && start < len(w) && strings.IndexByte("ieclarI", w[start]) >= 0 {
		return start + 1
	}
	for ; start < len(w) && !isDigit(w[start]); start++ {
		if addr, _, _ := strings.Cut(w[start:], "/"); isAddr(addr) || w[start] == ':' {
			break
		}
	}
	return start
}

func isCode(w string) bool {
	switch strings.ToLower(strings.TrimLeft(w, "*>")) {
	case "via", "to", "from", "for":
		return false
	}
	return !isNumber(w) && !strings.ContainsAny(w, ":.[(/")
}

func countLetters(s string) (n int) {
	for _, r := range s {
		if unicode.IsLetter(r) {
			n++
		}
	}
	return n
}

// withMask joins a destination to the dotted mask that follows it, if one does.
func withMask(destination string, rest []string) string {
	if isMaskOf(destination, word(rest, 0)) {
		return destination + "/" + rest[0]
	}
	return destination
}

// isNetworkColumn tells an IOS network, written without a length, from the next
// hop of a further path to the network above.
func isNetworkColumn(codes, destination string, rest []string) bool {
	next := strings.ToLower(word(rest, 0))
	switch {
	case strings.Contains(destination, ":"):
		return false
	case isAddr(next): // show bgp: the next hop follows
		return true
	case countLetters(codes) == 0 || strings.Contains(codes, ">"):
		return false
	}
	// show route: a protocol comes before, and the route's details after or on the next line.
	return next == "" || next == "is" || next == "via" || strings.HasPrefix(next, "[")
}

// addClassful adds a network that has the length of the "is subnetted" heading
// above it, or else of its class.
func (l *listing) addClassful(destination string, out *sink) error {
	host, err := parsePrefix(destination)
	if err != nil {
		return err
	}
	network := classfulNetwork(host.Addr())
	switch {
	case l.subnetted.IsValid() && network.Bits() > 0 && network.Contains(l.subnetted.Addr()):
		return out.add(netip.PrefixFrom(host.Addr(), l.subnetted.Bits()))
	case network.Addr() == host.Addr():
		return out.add(network)
	}
	return fmt.Errorf(`%s has no length and no "is subnetted" heading above it: capture the listing unfiltered`, destination)
}

func classfulNetwork(a netip.Addr) netip.Prefix {
	length := 24
	switch first := a.As4()[0]; {
	case first == 0:
		length = 0
	case first < 128:
		length = 8
	case first < 192:
		length = 16
	}
	return netip.PrefixFrom(a, length).Masked()
}
