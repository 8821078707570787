package formats

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// jsonWalker streams through JSON or JSON Lines of any shape. A route is
//   - an object with a prefix under a telling key, or with just one prefix,
//   - a prefix used as a key, or
//   - a prefix in an array of strings.
type jsonWalker struct {
	dec *json.Decoder
	out *sink
}

// scope is where a value stands.
type scope struct {
	key     string // the nearest key, as a plain name
	keyed   bool   // directly below the key, not in an array
	depth   int
	inRoute bool // below a route, whose details may name other prefixes
	inHop   bool // below a next hop or the like
}

// holdsVRFs reports whether the keys here are names, as in {"vrf": {"red": {...}}}.
func (s scope) holdsVRFs() bool { return s.keyed && !s.inRoute && (s.key == "vrf" || s.key == "vrfs") }

// value reads the value that starts with token. Scalars go into rec, or stand
// for themselves if it is nil.
func (w jsonWalker) value(token json.Token, at scope, rec *record) error {
	if at.depth++; at.depth > maxJSONDepth {
		return errTooDeep
	}
	switch token {
	case json.Delim('['):
		return w.array(at)
	case json.Delim('{'):
		return w.object(at)
	}
	text := "null"
	if token != nil {
		text = strings.TrimSpace(fmt.Sprint(token))
	}
	switch {
	case at.inHop:
		if a, ok := parseAddr(text); ok && rec != nil && !rec.family.IsValid() {
			rec.family = a
		}
	case rec != nil:
		rec.set(at.key, text)
	default:
		return w.element(text, at)
	}
	return nil
}

func (w jsonWalker) array(at scope) error {
	at.keyed = false
	for {
		token, err := w.dec.Token()
		if err != nil || token == json.Delim(']') {
			return err
		}
		if err := w.value(token, at, nil); err != nil {
			return err
		}
	}
}

// element reads a string in an array.
func (w jsonWalker) element(text string, at scope) error {
	const topLevel = 2
	listsRoutes := at.depth <= topLevel || slices.Contains(prefixNames, at.key)
	switch {
	case at.inRoute && hasLength(text):
		w.out.note(strayPrefix)
	case hasLength(text), listsRoutes && !at.inRoute && resemblesRoute(text):
		return w.out.addText(text)
	}
	return nil
}

func (w jsonWalker) object(at scope) error {
	rec, before := new(record), w.out.offered
	for {
		token, err := w.dec.Token()
		if err != nil {
			return err
		}
		key, isKey := token.(string)
		if !isKey {
			return w.addRecord(rec, at, w.out.offered > before)
		}
		if token, err = w.dec.Token(); err != nil {
			return err
		}
		if err := w.member(key, token, at, rec); err != nil {
			return err
		}
	}
}

func (w jsonWalker) member(key string, token json.Token, at scope, rec *record) error {
	if token == json.Delim('{') && at.holdsVRFs() {
		w.out.stayInVRF(key)
	}
	at.key, at.keyed = plainName(key), true
	at.inRoute = at.inRoute || hasLength(rec.destination)
	switch {
	case hasLength(key) && !at.inHop:
		if err := w.out.addText(key); err != nil {
			return err
		}
		at.inRoute = true
	case at.inHop && !at.inRoute && (hasLength(key) || at.key == "prefix" && hasLength(fmt.Sprint(token))):
		w.out.note(strayPrefix)
	case at.key == "via" && token == json.Delim('{'): // ip route: a gateway of the other family
		rec.family, at.inHop = netip.IPv4Unspecified(), true
	case at.key == "pref": // ip -6 route
		rec.family = netip.IPv6Unspecified()
	case namesNextHop(at.key):
		at.inHop = true
	}
	return w.value(token, at, rec)
}
