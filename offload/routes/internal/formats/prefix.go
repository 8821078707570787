package formats

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"
)

// parsePrefix reads ADDRESS/LENGTH, ADDRESS/MASK, or an address as a host route.
func parsePrefix(text string) (netip.Prefix, error) {
	addrText, length, cut := strings.Cut(text, "/")
	addr, ok := parseAddr(addrText)
	if !ok {
		return netip.Prefix{}, fmt.Errorf("%.60q is not a prefix: write it like 192.0.2.0/24 or 2001:db8::/32, or remove it", text)
	}
	if !cut {
		return netip.PrefixFrom(addr, addr.BitLen()), nil
	}
	n, ok := parseLength(length, addr)
	if !ok {
		return netip.Prefix{}, fmt.Errorf("%.60q has a bad length: use 0 to %d, or a contiguous mask", text, addr.BitLen())
	}
	return netip.PrefixFrom(addr, n), nil
}

// parseAddr also takes an IPv6 address in brackets or with a zone.
func parseAddr(text string) (netip.Addr, bool) {
	if strings.HasPrefix(text, "[") {
		text = strings.TrimSuffix(text[1:], "]")
	}
	if !strings.ContainsAny(text, ".:") {
		return netip.Addr{}, false // saves most words the cost of an error
	}
	a, err := netip.ParseAddr(text)
	return a.WithZone(""), err == nil
}

func isAddr(text string) bool {
	_, ok := parseAddr(text)
	return ok
}

// parseLength reads a number of bits, a dotted mask or a Cisco wildcard mask.
func parseLength(text string, of netip.Addr) (int, bool) {
	if n, err := strconv.ParseUint(text, 10, 8); err == nil {
		return int(n), int(n) <= of.BitLen()
	}
	dotted, ok := parseAddr(text)
	if !ok || !dotted.Is4() || !of.Is4() {
		return 0, false
	}
	mask := binary.BigEndian.Uint32(dotted.AsSlice())
	if mask != 0 && mask>>31 == 0 {
		mask = ^mask
	}
	ones := bits.OnesCount32(mask)
	return ones, ones == bits.LeadingZeros32(^mask)
}

// isMaskOf reports whether the word after an address is its mask and not its
// next hop. A broken mask counts, so that it is refused.
func isMaskOf(addrText, word string) bool {
	if word == "0.0.0.0" {
		return addrText == word
	}
	addr, ok := parseAddr(addrText)
	if !ok || !addr.Is4() || strings.Count(word, ".") != 3 {
		return false
	}
	_, contiguous := parseLength(word, addr)
	return contiguous || strings.HasPrefix(word, "255.") || strings.HasPrefix(word, "0.")
}

// hasLength reports whether a word is meant as a prefix with a length, however
// badly. Dates, interface names and "[110/20]" are not.
func hasLength(word string) bool {
	addr, length, cut := strings.Cut(word, "/")
	if !cut || length != "" && !isDigit(length[0]) && !resemblesAddr(addr) {
		return false
	}
	return resemblesAddr(addr) || strings.Contains(addr, ".") && consistsOf(addr, ".0123456789") && isDigit(addr[0])
}

// resemblesAddr reports whether a word is meant as an address, however badly.
func resemblesAddr(word string) bool {
	if strings.Count(word, ".") >= 3 {
		return isDigit(word[0]) || isDigit(word[len(word)-1])
	}
	return strings.Contains(word, "::") || strings.Count(word, ":") >= 6
}

func resemblesRoute(word string) bool {
	return hasLength(word) || isDefault(word) || !strings.Contains(word, "/") && resemblesAddr(word)
}

func isDefault(word string) bool { return strings.EqualFold(word, "default") }
func isDigit(b byte) bool        { return '0' <= b && b <= '9' }
func isNumber(word string) bool  { return consistsOf(word, "0123456789") }

func consistsOf(word, set string) bool { return word != "" && strings.Trim(word, set) == "" }

func trimPunctuation(word string) string { return strings.Trim(word, `"',;()`) }

// firstAddr returns the first word that is an address, or the zero Addr.
func firstAddr(words []string) netip.Addr {
	for _, w := range words {
		if a, ok := parseAddr(w); ok {
			return a
		}
	}
	return netip.Addr{}
}

// word returns words[i], or "" past either end.
func word(words []string, i int) string {
	if i < 0 || i >= len(words) {
		return ""
	}
	return words[i]
}
