package formats

import (
	"fmt"
	"net/netip"
	"slices"
)

var (
	default4 = netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	default6 = netip.PrefixFrom(netip.IPv6Unspecified(), 0)
)

// Remarks that several readers make.
const (
	strayPrefix  = "passed over a prefix that does not stand where this format has its routes"
	rowSkipped   = "passed over text without a route"
	hostAssumed  = "read an address without a length as a host route"
	tablesMerged = "merged a further routing table or VRF into the first"
)

// sink receives what a reader finds.
type sink struct {
	emit     func(netip.Prefix) error
	progress func()
	position func() string // such as "line 12"; set by the reader

	count        int
	announced    int // routes that the input's own headings or totals promise
	last         netip.Prefix
	saw4, saw6   bool
	openDefaults int  // "default" routes that wait for a family
	guessed      bool // whether any had to wait
	remarks      []remark
}

type remark struct {
	text, first string
	count       int
}

func (s *sink) add(p netip.Prefix) error {
	if p != s.last {
		s.progress()
	}
	s.count++
	s.last = p
	s.saw4, s.saw6 = s.saw4 || p.Addr().Is4(), s.saw6 || p.Addr().Is6()
	if err := s.settleDefaults(); err != nil {
		return err
	}
	return s.emit(p)
}

// addText adds a route that is written as a prefix, an address or "default".
func (s *sink) addText(text string) error {
	if isDefault(text) {
		return s.addDefault(netip.Addr{})
	}
	p, err := parsePrefix(text)
	if err != nil {
		return err
	}
	return s.add(p)
}

// addDefault adds the default route of the family of hint. Without a hint it
// takes the family of the next route, or failing that of the last one: Linux
// lists the IPv4 default first and the IPv6 default last.
func (s *sink) addDefault(hint netip.Addr) error {
	if hint.IsValid() {
		return s.add(defaultFor(hint))
	}
	s.openDefaults++
	s.guessed = true
	return nil
}

func defaultFor(a netip.Addr) netip.Prefix {
	if a.Is6() {
		return default6
	}
	return default4
}

func (s *sink) settleDefaults() error {
	for ; s.openDefaults > 0; s.openDefaults-- {
		if err := s.emit(defaultFor(s.last.Addr())); err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) finish() error {
	if s.count < s.announced {
		s.note(fmt.Sprintf("the listing ends after %d of the %d destinations that it counts: it is filtered or cut short", s.count, s.announced))
	}
	if s.count+s.openDefaults == 0 {
		if len(s.remarks) > 0 {
			return fmt.Errorf("%w (%s: %s)", errNoRoutes, s.remarks[0].first, s.remarks[0].text)
		}
		return errNoRoutes
	}
	return s.settleDefaults()
}

// note records something that the user should know about the current position.
func (s *sink) note(text string) {
	i := slices.IndexFunc(s.remarks, func(r remark) bool { return r.text == text })
	if i < 0 {
		i, s.remarks = len(s.remarks), append(s.remarks, remark{text: text, first: s.position()})
	}
	s.remarks[i].count++
}

// noteStrays notes it if one of the unused words of a line is a prefix.
func (s *sink) noteStrays(words []string) {
	if slices.ContainsFunc(words, func(w string) bool { return hasLength(trimPunctuation(w)) }) {
		s.note(strayPrefix)
	}
}

func (s *sink) notes() (notes []string) {
	for _, r := range s.remarks {
		if r.count > 1 {
			r.first += fmt.Sprintf(" and %d more", r.count-1)
		}
		notes = append(notes, r.first+": "+r.text)
	}
	switch {
	case s.guessed && s.saw4 && s.saw6:
		notes = append(notes, `gave "default" the family of the route beside it: write 0.0.0.0/0 or ::/0 to choose`)
	case s.guessed && s.count == 0:
		notes = append(notes, `took "default" for IPv4: write 0.0.0.0/0 or ::/0 to choose`)
	}
	return notes
}
