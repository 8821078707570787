package formats

import (
	"regexp"
	"strings"
	"unicode"
)

// The names of CSV columns and JSON keys, as plainName spells them.
var (
	// Best first.
	prefixNames = []string{
		"prefix", "ipprefix", "ipv4prefix", "ipv6prefix", "cidr", "cidrblock", "pfx", "nlri",
		"destinationprefix", "destinationcidrblock", "destinationipv6cidrblock", "destrange", "addressprefix",
		"destination", "dest", "dst", "dstaddress", "networkdestination", "destinationnetwork",
		"network", "networkaddress", "net", "subnet", "route", "prefixes", "networks", "routes",
	}
	lengthNames = []string{
		"prefixlen", "prefixlength", "pfxlen", "plen", "masklen", "masklength", "dstlen",
		"mask", "netmask", "genmask", "subnetmask", "length", "len", "bits",
	}
	vrfNames = []string{"vrf", "vrfname", "routingtable", "routinginstance"}
	// What people call the default VRF in such a column.
	listDefaultVRFs = []string{"global", "main", "master"}
	// These name a length only where they hold one.
	ambiguousNames = []string{"prefix", "cidr"}
)

// The names of values that are never a route. They are whole words, since a VRF
// may be called VIASAT.
const nextHopWord = `nh|gw|gateway|via|encap|source|src|from`

var (
	nextHopName  = regexp.MustCompile(`^(nexthop.*|(` + nextHopWord + `)(ip|v[46]|addr|address|prefix|cidr|block|range|net|network|subnet|e?s)*)$`)
	nextHopStart = regexp.MustCompile(`^(nexthop|` + nextHopWord + `)`)
	// Parts of names that the lists above lack, such as "Route prefix" or "Mask bits".
	prefixPart = regexp.MustCompile(`^[a-z46]{0,16}(prefix|cidr|subnet|network)[a-z46]{0,16}$`)
	lengthPart = regexp.MustCompile(`mask|len|bits`)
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

// namesNextHop is asked of every key in a JSON file, and skips the pattern for most.
func namesNextHop(name string) bool {
	return name != "" && strings.IndexByte("ngvesf", name[0]) >= 0 && nextHopName.MatchString(name)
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
