package formats

import (
	"bytes"
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// list reads a prefix a line, among any other columns and keywords: plain
// lists, pfx2as, RIS whois dumps, bgpq4's filters and router configuration.
type list struct {
	lengthColumn bool // lengths have a column of their own, as in pfx2as
	flushLeft    bool // routes start their lines, so a prefix in a title is none

	// Where the last route stood. An address without a length is a route only
	// there; anywhere else it may be a next hop.
	column, indent int

	watch *formatWatch
}

const listFormat = "prefix list"

// unknownColumn stands for that of the routes, under a header that rules the first out.
const unknownColumn = -1

var (
	lengthColumnSignature = signature(`"?[\da-f.:]*(\.0|::)"?[ \t,;|]+"?\d{1,3}"?([ \t,;|]|$)`)
	flushLeftSignature    = signature(`"?ADDR/\d`)
	prefixInText          = regexp.MustCompile(`[.:][\da-fA-F]*/\d`)
	// A prompt with its command, or a comment that takes the whole line.
	notData = regexp.MustCompile(`^(?:[;%!]|//|/\*|(?:\[.*\]|\S*)[>$] *[a-z]|PS \S*>)`)
)

func newList(head []byte) lineParser {
	l := &list{lengthColumn: lengthColumnSignature.Match(head), flushLeft: mostlyFlushLeft(head), watch: newFormatWatch(listFormat)}
	return l.parse
}

// mostlyFlushLeft reports whether at least half of the lines with a prefix start with it.
func mostlyFlushLeft(head []byte) bool {
	flush, other := 0, 0
	for line := range bytes.Lines(head) {
		switch data, _, _ := bytes.Cut(line, []byte("#")); {
		case flushLeftSignature.Match(data):
			flush++
		case prefixInText.Match(data) && !notData.Match(bytes.TrimSpace(data)):
			other++
		}
	}
	return flush > 0 && flush >= other
}

func (l *list) parse(line string, out *sink) error {
	if p, err := netip.ParsePrefix(line); err == nil {
		l.column, l.indent = 0, 0
		return out.add(p)
	}
	trimmed := strings.TrimSpace(line)
	if l.startsListing(trimmed) {
		return errors.New("a router's listing starts here, below other text: remove what comes before it, or put each in a file of its own")
	}
	if !isDigit(trimmed[0]) && notData.MatchString(trimmed) && !isEmptyFirstCell(trimmed) {
		return nil
	}
	if isLogMessage(trimmed) {
		out.note("passed over a log message")
		return nil
	}
	words := l.split(trimmed)
	indent := len(line) - len(strings.TrimLeft(line, " "))

	column := slices.IndexFunc(words, hasLength)
	aside := column > 0 && l.flushLeft // the prefix is not where the routes are
	switch {
	case column < 0, aside && l.column == 0 && resemblesRoute(words[0]):
		return l.parseBare(words, indent, out)
	case aside && out.count == 0:
		out.note(strayPrefix)
		return nil
	case slices.Contains(words[:column], "deny"):
		out.note("passed over a prefix that the filter denies")
		return nil
	}
	l.column, l.indent = column, indent
	return addPrefixes(words[column:], out)
}

// startsListing catches a listing that begins beyond the head of the input.
func (l *list) startsListing(line string) bool {
	if line[0] == '#' {
		return false
	}
	if c := parsePrompt([]byte(line)); c != nil {
		return c.onRouter() && c.listsRoutes()
	}
	return l.watch.otherFormat(line) != "" && !plainHeader.MatchString(line)
}

// isEmptyFirstCell tells ";192.0.2.0/24;x" from a comment.
func isEmptyFirstCell(line string) bool {
	return line[0] == ';' && strings.Count(line, ";") > 1 && !strings.HasPrefix(line, "; ") && !strings.HasPrefix(line, ";; ")
}

// addPrefixes adds the first word, and the others too if all are prefixes.
func addPrefixes(words []string, out *sink) error {
	if slices.ContainsFunc(words, func(w string) bool { return !hasLength(w) }) {
		out.noteStrays(words[1:])
		words = words[:1]
	}
	if len(words) > 1 {
		out.note("read every prefix of a line that holds several")
	}
	for _, w := range words {
		// BIRD and RPSL mark a range of more specific routes with a suffix.
		w, _, _ = strings.Cut(strings.TrimSuffix(w, "+"), "^")
		if err := out.addText(w); err != nil {
			return err
		}
	}
	return nil
}

// parseBare reads a line whose route, if it has one, is written without a length.
func (l *list) parseBare(words []string, indent int, out *sink) error {
	const continuationIndent = 12
	candidate := word(words, l.column)
	switch {
	case len(words) == 0:
	case indent >= l.indent+continuationIndent && out.count > 0 && isAddr(candidate):
		out.note("took an indented address for a further next hop")
	case isDefault(candidate):
		return out.addDefault(firstAddr(words))
	case isAddr(candidate) && word(words, l.column+1) == "-" && isAddr(word(words, l.column+2)):
		return errors.New("an address range, not a prefix: write it like 192.0.2.0/24")
	case resemblesRoute(candidate), out.count > 0 && isFragment(candidate):
		l.indent = indent
		out.note(hostAssumed)
		out.noteStrays(words)
		return out.addText(candidate)
	case slices.ContainsFunc(words, isAddr):
		out.note("passed over an address that has no length and is not in the column of the routes")
	case out.count > 0:
		out.note(rowSkipped)
	case nextHopStart.MatchString(plainName(strings.Join(words, ""))): // a header that starts with the next hop
		l.column = unknownColumn
	}
	return nil
}

// isFragment recognises what is left of a prefix that was cut off or
// abbreviated, such as "192.0." or "10/8".
func isFragment(w string) bool {
	return w != "" && isDigit(w[0]) && strings.ContainsAny(w, ".:/") && consistsOf(w, "0123456789abcdefABCDEF.:/")
}

// split returns the words of a line up to its comment, with each address joined
// to a length or mask that follows it.
func (l *list) split(line string) []string {
	line, _, _ = strings.Cut(line, "#")
	line, _, _ = strings.Cut(line, " //")
	line, _, _ = strings.Cut(line, " ; ")
	fields := strings.FieldsFunc(line, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(`,;|"'“”‘’(){}[]=`, r)
	})

	words := fields[:0]
	for _, f := range fields {
		switch last := word(words, len(words)-1); {
		case last == "" || hasLength(last) && !strings.HasSuffix(last, "/"):
			words = append(words, f)
		case isAddr(last) && slices.Contains([]string{"mask", "netmask", "host"}, f):
		case isAddr(last) && f[0] == '/', hasLength(last):
			words[len(words)-1] += f
		case isMaskOf(last, f), l.isLengthOf(last, f):
			words[len(words)-1] = last + "/" + f
		default:
			words = append(words, f)
		}
	}
	return words
}

// isLengthOf tells a length after an address from an AS number or a metric.
func (l *list) isLengthOf(addr, word string) bool {
	if !isNumber(word) || !isAddr(addr) {
		return false
	}
	p, err := parsePrefix(addr + "/" + word)
	return l.lengthColumn || err == nil && p == p.Masked()
}
