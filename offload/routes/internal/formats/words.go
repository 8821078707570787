package formats

import (
	"slices"
	"strings"
)

// after returns what follows start in line, in any case and without padding.
func after(line, start string) (rest string, ok bool) {
	if len(line) < len(start) || !strings.EqualFold(line[:len(start)], start) {
		return "", false
	}
	return strings.TrimSpace(line[len(start):]), true
}

func hasPrefixFold(line, start string) bool {
	_, ok := after(line, start)
	return ok
}

func isOneOf(w string, words []string) bool {
	return slices.ContainsFunc(words, func(other string) bool { return len(w) == len(other) && strings.EqualFold(w, other) })
}

// field returns the first word of the value in "LABEL : VALUE", for any of the labels.
func field(line string, labels ...string) (value string, ok bool) {
	for _, label := range labels {
		if rest, _ := after(line, label); strings.HasPrefix(rest, ":") {
			return firstWord(rest[1:]), true
		}
	}
	return "", false
}

// firstWord returns the first word of text without the punctuation around it.
func firstWord(text string) string {
	for w := range strings.FieldsSeq(text) {
		return trimPunctuation(w)
	}
	return ""
}

// wordAfter returns the word that follows marker in line, or "".
func wordAfter(line, marker string) string {
	_, rest, _ := strings.Cut(line, marker)
	return firstWord(rest)
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// splitCodes returns the status codes that start a line, the address or prefix
// that follows them, and the remaining words. Other lines have no destination.
func splitCodes(words []string) (codes, destination string, rest []string) {
	const maxCodes = 8
	for i, w := range words {
		w = strings.TrimRight(w, ",")
		start := addressStart(w)
		if codes += w[:start]; len(codes) > maxCodes {
			break
		}
		if d := w[start:]; hasLength(d) || !strings.Contains(d, "/") && resemblesAddr(d) {
			return codes, d, words[i+1:]
		}
		if codes += w[start:]; !isCode(w) {
			break
		}
	}
	return "", "", nil
}

// addressStart returns the length of the codes that are glued to an address,
// as in "*>i2001:db8::/32".
func addressStart(w string) (start int) {
	for ; start < len(w) && !isDigit(w[start]) && w[start] != ':'; start++ {
		if addr, _, _ := strings.Cut(w[start:], "/"); isAddr(addr) {
			break
		}
	}
	return start
}

func isCode(w string) bool {
	const longest = len("O*E2>")
	switch strings.ToLower(strings.TrimLeft(w, "*>")) {
	case "via", "to", "from", "for":
		return false
	}
	return len(w) <= longest && !isNumber(w) && !strings.ContainsAny(w, ":.[(/")
}
