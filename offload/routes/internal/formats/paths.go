package formats

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
)

// A path is one way to a destination. It stays open until the next begins, since
// the lines below a prefix may say whether it is active, and in which VRF.
type path struct {
	prefix netip.Prefix
	vrf    string
	active bool
}

// A table follows the paths below one heading of a listing.
type table struct {
	open        path
	destination path // active if any of its paths so far is

	destinations, paths, active int
	total                       int // as the listing gives it
	hasTotal                    bool
	subnetsCounted, subnets     int // in the headings within the table, and below them
}

// beginPath opens a path to a prefix, which is read if any of its paths is active.
func (s *sink) beginPath(prefix string, active bool) error {
	s.endPath()
	s.parsed++
	if s.listed++; s.vrf.current == noVRF {
		return s.err
	}
	p, err := parsePrefix(prefix)
	if err != nil {
		return err
	}
	s.table.open = path{p, s.vrf.current, active}
	return s.err
}

// furtherPath opens a path whose prefix the listing does not repeat.
func (s *sink) furtherPath(active bool) {
	next := s.table.open
	s.endPath()
	next.active = active
	s.table.open = next
}

func (s *sink) setActive(active bool) { s.table.open.active = active }

func (s *sink) setVRF(name string, defaults ...string) {
	s.table.open.vrf = s.vrf.name(name, defaults...)
}

func (s *sink) endPath() {
	t := &s.table
	p := t.open
	if !p.prefix.IsValid() {
		return
	}
	t.open = path{}
	t.paths++
	if p.prefix != t.destination.prefix || p.vrf != t.destination.vrf {
		s.endDestination()
		s.progress()
		t.destinations++
		t.destination = path{prefix: p.prefix, vrf: p.vrf}
	}
	if p.active && !t.destination.active {
		t.destination.active = true
		t.active++
		s.err = cmp.Or(s.err, s.addTo(p.vrf, p.prefix))
	}
}

func (s *sink) endDestination() {
	if d := s.table.destination; d.prefix.IsValid() && !d.active && s.admits(d.vrf) {
		s.inactive++
		s.firstInactive = cmp.Or(s.firstInactive, d.prefix)
	}
}

// setTotal takes the number of routes that the listing gives for the current table.
func (s *sink) setTotal(number string) {
	if n, err := strconv.Atoi(trimPunctuation(number)); err == nil {
		s.table.total, s.table.hasTotal = n, true
	}
}

// holdsTotal reports whether the current table has a total, and as many routes.
func (s *sink) holdsTotal() bool {
	s.endPath()
	t := s.table
	// Routers count destinations, paths or active routes, and call each of them routes.
	return t.hasTotal && (t.total == t.destinations || t.total == t.paths || t.total == t.active)
}

func (s *sink) endTable() {
	whole := s.holdsTotal()
	s.endDestination()
	t := s.table
	s.table = table{}
	switch {
	case t.hasTotal && !whole:
		s.noteWrongTotal("the listing gives a total of %d routes but holds %d", t.total, t.destinations)
	case !t.hasTotal && t.subnetsCounted != t.subnets:
		s.noteWrongTotal("the listing's headings count %d subnets but have %d below them", t.subnetsCounted, t.subnets)
	}
}

func (s *sink) noteWrongTotal(format string, given, held int) {
	const maxWrongTotals = 1000
	cause := ": it is filtered or cut short"
	if given < held {
		cause = ": it is edited, or changed while it was printed"
	}
	if vrf := s.vrf.current; vrf == s.vrf.reading || len(s.wrongTotals) < maxWrongTotals {
		s.wrongTotals[vrf] = append(s.wrongTotals[vrf], fmt.Sprintf(format, given, held)+cause)
	}
}
