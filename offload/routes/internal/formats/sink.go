package formats

import (
	"cmp"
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
	strayPrefix = "passed over a prefix that does not stand where this format has its routes"
	rowSkipped  = "passed over text without a route"
	hostAssumed = "read an address without a length as a host route"
	otherFamily = "passed over routes that are not IP unicast"
	tablesMixed = "this listing does not name the table of a route, so any other tables and VRFs are merged into the main one: "
)

// sink receives what a reader finds.
type sink struct {
	into     Collector
	progress func()
	position func() string // such as "line 12"; set by the reader

	found
	parsed      int // routes and paths, each as soon as its line is read
	listed      int // paths of any VRF and family
	offered     int // prefixes of any VRF
	vrf         vrfChoice
	table       table
	err         error // from a path that was added when the next line was read
	noted       int
	remarks     []remark
	wrongTotals map[string][]string // notes, by VRF
}

// found describes the routes of the VRF that is being read.
type found struct {
	count         int
	last          netip.Prefix
	saw4, saw6    bool
	openDefaults  int  // "default" routes that wait for a family
	guessed       bool // whether any had to wait
	inactive      int
	firstInactive netip.Prefix
}

type remark struct {
	text, first string
	count       int
}

func newSink(vrf string, into Collector, progress func()) *sink {
	s := &sink{into: into, progress: progress, wrongTotals: map[string][]string{}}
	s.vrf = vrfChoice{wanted: vrf, seen: map[string]bool{}}
	s.enterVRF("")
	return s
}

func (s *sink) add(p netip.Prefix) error {
	s.parsed++
	return s.addTo(s.vrf.current, p)
}

func (s *sink) addTo(vrf string, p netip.Prefix) error {
	if p != s.last {
		s.progress()
	}
	if s.offered++; !s.admits(vrf) {
		return nil
	}
	s.count++
	s.last = p
	s.saw4, s.saw6 = s.saw4 || p.Addr().Is4(), s.saw6 || p.Addr().Is6()
	if err := s.settleDefaults(); err != nil {
		return err
	}
	return s.into.Add(p)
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
	s.parsed++
	s.listed++
	if s.endPath(); s.admits(s.vrf.current) {
		s.openDefaults++
		s.guessed = true
	}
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
		if err := s.into.Add(defaultFor(s.last.Addr())); err != nil {
			return err
		}
	}
	return nil
}

// startOver drops the routes so far, and the choice of a VRF that they led to.
func (s *sink) startOver() {
	s.into.Reset()
	s.found, s.vrf.reading = found{}, ""
	clear(s.vrf.seen)
}

func (s *sink) finish() error {
	s.endTable()
	if err := cmp.Or(s.err, s.vrf.check()); err != nil {
		return err
	}
	if s.count+s.openDefaults == 0 {
		if s.inactive > 0 {
			return fmt.Errorf("no route is active (%d inactive, such as %s): list the routing table, with the status of each route", s.inactive, s.firstInactive)
		}
		if len(s.remarks) > 0 {
			return fmt.Errorf("%w (%s: %s)", errNoRoutes, s.remarks[0].first, s.remarks[0].text)
		}
		return errNoRoutes
	}
	return s.settleDefaults()
}

// note records something that the user should know about the current position.
func (s *sink) note(text string) {
	i := s.remarkIndex(text)
	if i < 0 {
		i, s.remarks = len(s.remarks), append(s.remarks, remark{text: text, first: s.position()})
	}
	s.remarks[i].count++
	s.noted++
}

// noteOnce is note for what is true of a whole listing.
func (s *sink) noteOnce(text string) {
	if s.remarkIndex(text) < 0 {
		s.note(text)
	}
}

func (s *sink) remarkIndex(text string) int {
	return slices.IndexFunc(s.remarks, func(r remark) bool { return r.text == text })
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
	notes = slices.Concat(notes, s.vrf.notes(), s.wrongTotals[s.vrf.reading])
	if s.inactive > 0 {
		notes = append(notes, fmt.Sprintf("left out routes that are inactive, disabled or rejected: %d, such as %s", s.inactive, s.firstInactive))
	}
	switch {
	case s.guessed && s.saw4 && s.saw6:
		notes = append(notes, `gave "default" the family of the route beside it: write 0.0.0.0/0 or ::/0 to choose`)
	case s.guessed && s.count == 0:
		notes = append(notes, `took "default" for IPv4: write 0.0.0.0/0 or ::/0 to choose`)
	}
	return notes
}
