package formats

import (
	"errors"
	"regexp"
	"strings"
)

// dialect is a line-oriented format.
type dialect struct {
	name        string
	signature   *regexp.Regexp // matches the head, even if the listing's heading is cut off
	newParser   func(head []byte) lineParser
	beatsHeader bool // whether it holds even if a line reads like a CSV header
}

// signature joins patterns for the start of a line, in which ADDR stands for
// an address.
func signature(patterns ...string) *regexp.Regexp {
	joined := strings.ReplaceAll(strings.Join(patterns, "|"), "ADDR", `[\da-f]*[.:][\da-f.:]+`)
	return regexp.MustCompile(`(?im)^"?[ \t]*(?:` + joined + `)`)
}

// The first dialect whose signature matches is the one.
var dialects = []dialect{
	{"markup", signature(`<(\?xml|!doctype|html|rpc-reply)`), refuse(errMarkup), true},
	{"bgpdump", signature(`TYPE: BGP4MP(_ET)?/(MESSAGE|STATE)`, `U\|[AWS]\|\d`, `W\|\d{9}`), refuse(errUpdates), true},
	{"bgpdump -m", signature(`(TABLE_DUMP|BGP4MP)\w*\|`), stateless(parseBGPDump), true},
	{"route -n", signature(
		`Destination +Gateway +Genmask`, `Kernel IP(v6)? routing table`,
		`[\d.]+ +[\d.]+ +[\d.]+ +[U!][A-Z]* +\d`,
	), stateless(parseNetTools), false},
	{"BIRD show route", signature(
		`BIRD \S+ ready`, `ADDR/\d+\s+(unicast|blackhole|unreachable|prohibited|multipath|via \S+ on \S+|dev \S+) +\[`,
	), newListing, false},
	{"Junos show route", signature(
		`\S*inet6?\.\d+: \d+ destinations`, `Routing table: \S+\.inet`, `(ADDR/\d+)? +[*+@-]?\[[a-z-]+/\d+`,
	), newListing, false},
	{"show bgp", signature(
		`Network +Next ?Hop +(Metric|MED|In Label|LocPrf)`, `BGP (table version|routing table)`, `[a-z]?\* ?[>=a-z ]+ADDR\S* +ADDR +\d`,
	), newListing, false},
	{"show route", signature(
		`Codes: `, `Gateway of last resort`, `IP(v6)? Rout(e|ing) Table (for|-)`, `Routing entry for `, `ADDR/\d+, ubest`,
		`[a-z][\w*> ]{0,8} ADDR\S*( ADDR)? +(\[\d+/\d+\]|is directly connected)`, `ADDR\S* is (variably )?subnetted`,
	), newListing, false},
	{"ip route", signature(
		`(ip( -\w+)* )?(route (add|replace) )?([a-z]+ )?(default|ADDR(/\d+)?) +(via|dev|proto|nhid|from|metric|table|encap|tos) `,
		`(blackhole|unreachable|prohibit|throw) (default|ADDR)`, `nexthop (via|dev) `,
	), newIPRoute, false},
}

var (
	errMarkup  = errors.New("HTML or XML, not a route table: save the raw file, or export the table as text or JSON")
	errUpdates = errors.New("an update stream, not a table: use a RIB dump, such as a bview or rib file")
)

func findDialect(head []byte) dialect {
	head = invisible.ReplaceAll(head, nil)
	for _, d := range dialects {
		if d.signature.Match(head) {
			return d
		}
	}
	return dialect{name: "prefix list", newParser: newList}
}

func stateless(f lineParser) func([]byte) lineParser {
	return func([]byte) lineParser { return f }
}

func refuse(err error) func([]byte) lineParser {
	return stateless(func(string, *sink) error { return err })
}
