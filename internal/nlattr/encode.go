package nlattr

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

// Bytes returns one attribute, with its padding. The value must be under 64 KiB.
func Bytes(kind uint16, value []byte) Attrs {
	size := unix.SizeofNlAttr + len(value)
	a := make(Attrs, (size+3)&^3)
	binary.NativeEndian.PutUint16(a, uint16(size))
	binary.NativeEndian.PutUint16(a[2:], kind)
	copy(a[unix.SizeofNlAttr:], value)
	return a
}

// Nest returns an attribute that holds others.
func Nest(kind uint16, inner ...Attrs) Attrs {
	return Bytes(kind|unix.NLA_F_NESTED, slices.Concat(inner...))
}

// String returns an attribute that ends in a NUL.
func String(kind uint16, s string) Attrs { return Bytes(kind, []byte(s+"\x00")) }

// Uint returns an attribute as wide as its value's type.
func Uint[T uint8 | uint16 | uint32 | uint64](kind uint16, value T) Attrs {
	b, _ := binary.Append(nil, binary.NativeEndian, value) // a number cannot fail
	return Bytes(kind, b)
}
