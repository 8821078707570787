package formats

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

const maxJSONDepth = 100

var (
	jsonStart = regexp.MustCompile(`(?m)^[ \t]*(?:\{\s*["}]|\[\s*[\[{"\]])`)
	anyRoute  = regexp.MustCompile(`[\da-fA-F:][.:][\da-fA-F]*/\d|\d\.\d+\.\d+\.\d`)
)

// findJSON returns where JSON starts, if only a title or prompt comes before it.
func findJSON(head []byte) (start int, ok bool) {
	at := jsonStart.FindIndex(head)
	if at == nil || flushLeftSignature.Match(head[:at[0]]) {
		return 0, false
	}
	return at[0], true
}

// jsonWalker streams through JSON or JSON Lines of any shape. A route is
//   - an object with a prefix under a telling key, or with just one prefix,
//   - a prefix used as a key, as FRR and Arista do, or
//   - a prefix in an array of strings.
type jsonWalker struct {
	dec *json.Decoder
	out *sink
}

// scope is where a value stands.
type scope struct {
	key     string // the nearest key, as a plain name
	depth   int
	inRoute bool // below a route, whose details may name other prefixes
	inHop   bool // below a next hop or the like
}

// record gathers the members of one object.
type record struct {
	destination string
	rank        int // of the destination's key; lower is better
	length      string
	labelled    bool       // a telling key holds something other than a route
	unnamed     []string   // prefixes under other keys
	family      netip.Addr // tells the family of "default"
}

func readJSON(r io.Reader, linesBefore int, out *sink) error {
	counted := &lineCounter{r: r, lines: linesBefore}
	w := jsonWalker{json.NewDecoder(counted), out}
	w.dec.UseNumber()
	out.position = func() string {
		unread, _ := io.ReadAll(w.dec.Buffered())
		return fmt.Sprint("line ", 1+counted.lines-bytes.Count(unread, []byte("\n")))
	}
	for {
		token, err := w.dec.Token()
		if errors.Is(err, io.EOF) || err != nil && onlyPromptLeft(io.MultiReader(w.dec.Buffered(), r)) {
			return nil
		}
		if err == nil {
			err = w.value(token, scope{}, nil)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the JSON is truncated: export the table again")
		}
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("%w: this is not valid JSON, so export the table again", err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", out.position(), err)
		}
	}
}

func onlyPromptLeft(r io.Reader) bool {
	const maxPrompt = 256
	rest, err := io.ReadAll(io.LimitReader(r, maxPrompt))
	return err == nil && len(rest) < maxPrompt && !anyRoute.Match(rest) && !bytes.Contains(rest, []byte(`"`))
}

// value reads the value that starts with token. Scalars go into rec, or stand
// for themselves if it is nil.
func (w jsonWalker) value(token json.Token, at scope, rec *record) error {
	if at.depth++; at.depth > maxJSONDepth {
		return fmt.Errorf("nested more than %d deep, which is the limit", maxJSONDepth)
	}
	// Junos wraps each scalar: "rt-destination": [{"data": "192.0.2.0/24"}].
	if at.key != "rtdestination" && at.key != "rtprefixlength" {
		if _, nested := token.(json.Delim); nested {
			rec = nil
		}
	}
	switch token {
	case json.Delim('['):
		return w.array(at, rec)
	case json.Delim('{'):
		return w.object(at, rec)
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

func (w jsonWalker) array(at scope, wrapped *record) error {
	for {
		token, err := w.dec.Token()
		if err != nil || token == json.Delim(']') {
			return err
		}
		if err := w.value(token, at, wrapped); err != nil {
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

func (w jsonWalker) object(at scope, wrapped *record) error {
	rec, before := new(record), w.out.count
	for {
		token, err := w.dec.Token()
		if err != nil {
			return err
		}
		key, isKey := token.(string)
		if !isKey {
			return w.addRecord(rec, at, w.out.count > before)
		}
		if token, err = w.dec.Token(); err != nil {
			return err
		}
		if wrapped != nil && key == "data" {
			err = w.value(token, at, wrapped)
		} else {
			err = w.member(key, token, at, rec)
		}
		if err != nil {
			return err
		}
	}
}

func (w jsonWalker) member(key string, token json.Token, at scope, rec *record) error {
	at.key = plainName(key)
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

func (r *record) set(key, text string) {
	rank := slices.Index(prefixNames, key)
	switch {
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
	case isDefault(destination):
		return w.out.addDefault(rec.family)
	}
	return w.out.addText(destination)
}

type lineCounter struct {
	r     io.Reader
	lines int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.lines += bytes.Count(p[:n], []byte("\n"))
	return n, err
}
