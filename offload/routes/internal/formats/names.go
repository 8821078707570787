package formats

import (
	"slices"
	"strings"
	"unicode"
)

// The names of CSV columns and JSON keys, as plainName spells them.
var (
	// Best first.
	prefixNames = []string{
		"prefix", "ipprefix", "ipv4prefix", "ipv6prefix", "cidr", "cidrblock", "pfx", "nlri",
		"destinationprefix", "destinationcidrblock", "destinationipv6cidrblock", "destrange", "addressprefix",
		"rtdestination", "destination", "dest", "dst", "networkdestination", "destinationnetwork",
		"network", "networkaddress", "net", "subnet", "route", "prefixes", "networks", "routes",
	}
	lengthNames = []string{
		"prefixlen", "prefixlength", "rtprefixlength", "pfxlen", "plen", "masklen", "masklength", "dstlen",
		"mask", "netmask", "genmask", "subnetmask", "length", "len", "bits",
	}
	// These name a length only where they hold one.
	ambiguousNames = []string{"prefix", "cidr"}
	// Parts of the names of values that are never a route.
	nextHopNames = []string{"nexthop", "gateway", "via", "encap", "source", "src", "from"}
)

// plainName makes "Prefix-Length" and "prefix_length" the same.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func namesNextHop(name string) bool {
	return name == "nh" || name == "gw" || slices.ContainsFunc(nextHopNames, func(part string) bool { return strings.HasPrefix(name, part) })
}

// isLength reports whether a value is meant as a length or a mask.
func isLength(value string) bool {
	return isNumber(strings.TrimPrefix(value, "/")) || isAddr(value)
}

// withLength joins a destination to a length that was given apart from it.
func withLength(destination, length string) string {
	if length == "" || strings.Contains(destination, "/") || isDefault(destination) {
		return destination
	}
	// Data frames write whole numbers as 24.0.
	if whole, fraction, _ := strings.Cut(length, "."); consistsOf(fraction, "0") {
		length = whole
	}
	return destination + "/" + strings.TrimPrefix(length, "/")
}
