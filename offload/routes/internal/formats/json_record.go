package formats

import (
	"net/netip"
	"slices"
)

// record gathers the members of one object.
type record struct {
	destination string
	rank        int // of the destination's key; lower is better
	length      string
	vrf         string
	inactive    bool
	labelled    bool       // a telling key holds something other than a route
	unnamed     []string   // prefixes under other keys
	family      netip.Addr // tells the family of "default"
}

func (r *record) set(key, text string) {
	rank := slices.Index(prefixNames, key)
	switch {
	case slices.Contains(vrfNames, key):
		if text != "null" {
			r.vrf = text
		}
	case key == "active" && text == "false", (key == "disabled" || key == "inactive") && text == "true":
		r.inactive = true
	case rank >= 0 && (resemblesRoute(text) || isFragment(text)):
		if !hasLength(text) {
			rank += len(prefixNames)
		}
		if r.destination == "" || rank < r.rank {
			r.destination, r.rank = text, rank
		}
	case slices.Contains(lengthNames, key), slices.Contains(ambiguousNames, key) && isLength(text):
		r.length = text
	case hasLength(text) && len(r.unnamed) < 2:
		r.unnamed = append(r.unnamed, text)
	case rank >= 0:
		r.labelled = true
	}
}

func (w jsonWalker) addRecord(rec *record, at scope, holdsRoutes bool) error {
	destination := withLength(rec.destination, rec.length)
	if destination == "" && len(rec.unnamed) == 1 && !holdsRoutes {
		destination, rec.unnamed = rec.unnamed[0], nil
	}
	if len(rec.unnamed) > 0 {
		w.out.note(strayPrefix)
	}
	switch {
	case destination == "" && rec.labelled && !holdsRoutes && !at.inRoute:
		w.out.note(rowSkipped)
		return nil
	case destination == "", holdsRoutes && !hasLength(destination):
		return nil
	case at.inRoute:
		if p, _ := parsePrefix(destination); hasLength(destination) && p != w.out.last {
			w.out.note(strayPrefix)
		}
		return nil
	}
	return rec.add(destination, w.out)
}

func (r *record) add(destination string, out *sink) error {
	if r.vrf != "" {
		defer out.enterVRF(out.vrf.current)
		out.stayInVRF(r.vrf, listDefaultVRFs...)
	}
	switch {
	case r.inactive && isDefault(destination):
		return out.beginPath(defaultFor(r.family).String(), false)
	case r.inactive:
		return out.beginPath(destination, false)
	case isDefault(destination):
		return out.addDefault(r.family)
	}
	return out.addText(destination)
}
