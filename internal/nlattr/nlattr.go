// Package nlattr picks values out of netlink attributes by their types. What is
// absent or malformed reads as zero.
package nlattr

import (
	"bytes"
	"encoding/binary"
	"iter"

	"golang.org/x/sys/unix"
)

// Attrs are the attributes of a message, or the value of one, which may nest others.
type Attrs []byte

// All yields the type and the value of each attribute.
func (a Attrs) All() iter.Seq2[uint16, Attrs] {
	return func(yield func(uint16, Attrs) bool) {
		for b := a; len(b) >= unix.SizeofNlAttr; {
			size, kind := int(binary.NativeEndian.Uint16(b)), binary.NativeEndian.Uint16(b[2:])&^unix.NLA_F_NESTED
			if size < unix.SizeofNlAttr || size > len(b) || !yield(kind, b[unix.SizeofNlAttr:size]) {
				return
			}
			b = b[min((size+3)&^3, len(b)):]
		}
	}
}

// Each follows a path of types through nests, and returns every value at its end.
func (a Attrs) Each(path ...uint16) (values []Attrs) {
	if len(path) == 0 {
		return []Attrs{a}
	}
	for kind, value := range a.All() {
		if kind == path[0] {
			values = append(values, value.Each(path[1:]...)...)
		}
	}
	return values
}

// Get returns the first value at the end of a path. It is nil only if there is none.
func (a Attrs) Get(path ...uint16) Attrs {
	if values := a.Each(path...); len(values) > 0 {
		return values[0]
	}
	return nil
}

// Text reads a string.
func (a Attrs) Text(path ...uint16) string { return string(bytes.TrimRight(a.Get(path...), "\x00")) }

// Uint reads an unsigned integer of any width.
func (a Attrs) Uint(path ...uint16) uint64 {
	switch b := a.Get(path...); len(b) {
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
