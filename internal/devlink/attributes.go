package devlink

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/mdlayher/netlink"
)

// attributes are one level of a message. One that is absent reads as zero.
type attributes []netlink.Attribute

// values returns the payload of each attribute of that kind.
func (a attributes) values(kind uint16) (values [][]byte) {
	for _, attribute := range a {
		if attribute.Type&^netlink.Nested == kind {
			values = append(values, attribute.Data)
		}
	}
	return values
}

func (a attributes) has(kind uint16) bool { return len(a.values(kind)) > 0 }

func (a attributes) value(kind uint16) []byte {
	if values := a.values(kind); len(values) > 0 {
		return values[0]
	}
	return nil
}

func (a attributes) text(kind uint16) string { return string(bytes.TrimRight(a.value(kind), "\x00")) }

// number reads an unsigned integer of any width.
func (a attributes) number(kind uint16) uint64 {
	switch b := a.value(kind); len(b) {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(binary.NativeEndian.Uint16(b))
	case 4:
		return uint64(binary.NativeEndian.Uint32(b))
	case 8:
		return binary.NativeEndian.Uint64(b)
	}
	return 0
}

// word reads an enumeration, whose names are given in order.
func (a attributes) word(kind uint16, names ...string) string {
	n := a.number(kind)
	if n < uint64(len(names)) {
		return names[n]
	}
	return strconv.FormatUint(n, 10)
}

// nests follows a path of kinds, and returns every nest at its end.
func (a attributes) nests(path ...uint16) (nests []attributes) {
	if len(path) == 0 {
		return []attributes{a}
	}
	for _, value := range a.values(path[0]) {
		if inner, err := netlink.UnmarshalAttributes(value); err == nil {
			nests = append(nests, attributes(inner).nests(path[1:]...)...)
		}
	}
	return nests
}

func (a attributes) nest(kind uint16) attributes {
	if nests := a.nests(kind); len(nests) > 0 {
		return nests[0]
	}
	return nil
}
