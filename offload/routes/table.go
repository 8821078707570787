// Package routes reads and generates route tables, and picks the destinations
// that exercise them.
//
// A table is a set of prefixes and nothing more. The next hops of the router
// that it came from mean nothing on a test bed, so [NextHop] deals out new ones.
//
// Whatever takes a seed gives the same result for it on every machine.
package routes

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"net/netip"
	"slices"
)

// Family is an IP version.
type Family int

// The two families.
const (
	IPv4 Family = 4
	IPv6 Family = 6
)

// FamilyOf returns the family of a. An IPv4-mapped address is IPv6.
func FamilyOf(a netip.Addr) Family {
	if a.Is4() {
		return IPv4
	}
	return IPv6
}

// String returns "IPv4" or "IPv6".
func (f Family) String() string { return fmt.Sprintf("IPv%d", int(f)) }

// Table is an immutable set of masked prefixes, sorted by address and then by
// length. The zero value is the empty table.
type Table struct {
	v4, v6 []byte // see packed
}

// New returns the table of the given prefixes, masked and without duplicates.
// It panics if one of them is not valid.
func New(prefixes ...netip.Prefix) *Table {
	b := newBuilder()
	for _, p := range prefixes {
		if !p.IsValid() {
			panic("routes: invalid prefix")
		}
		b.add(p.Masked())
	}
	return b.table()
}

func (t *Table) family(f Family) packed {
	switch f {
	case IPv4:
		return packed{width4, t.v4}
	case IPv6:
		return packed{width6, t.v6}
	}
	return packed{width: width6}
}

func (t *Table) size() int { return t.Len(IPv4) + t.Len(IPv6) }

// Len returns the number of routes of one family.
func (t *Table) Len(f Family) int { return t.family(f).len() }

// At returns route i of one family. It panics unless 0 <= i < t.Len(f).
func (t *Table) At(f Family, i int) netip.Prefix { return t.family(f).prefix(i) }

// Has reports whether exactly p is one of the routes.
func (t *Table) Has(p netip.Prefix) bool { return p.IsValid() && t.family(FamilyOf(p.Addr())).has(p) }

// All yields the routes of one family in order.
func (t *Table) All(f Family) iter.Seq[netip.Prefix] {
	return func(yield func(netip.Prefix) bool) {
		list := t.family(f)
		for i := range list.len() {
			if !yield(list.prefix(i)) {
				return
			}
		}
	}
}

// Shuffled yields the routes of one family in an order that the seed fixes.
func (t *Table) Shuffled(f Family, seed uint64) iter.Seq[netip.Prefix] {
	return func(yield func(netip.Prefix) bool) {
		list := t.family(f)
		for i := range permutation(list.len(), newRand(seed, forShuffling)) {
			if !yield(list.prefix(i)) {
				return
			}
		}
	}
}

// Only returns the routes of the given families.
func (t *Table) Only(families ...Family) *Table {
	var only Table
	if slices.Contains(families, IPv4) {
		only.v4 = t.v4
	}
	if slices.Contains(families, IPv6) {
		only.v6 = t.v6
	}
	return &only
}

// Sample returns n routes drawn uniformly from both families together, or all
// of them if there are no more than n.
func (t *Table) Sample(n int, seed uint64) *Table {
	unseen := t.size()
	if n >= unseen {
		return t
	}
	rng := newRand(seed, forSampling)
	return t.filter(func(netip.Prefix) bool {
		keep := rng.IntN(unseen) < n
		unseen--
		if keep {
			n--
		}
		return keep
	})
}

// filter calls keep once for every route, in order.
func (t *Table) filter(keep func(netip.Prefix) bool) *Table {
	return &Table{t.family(IPv4).filter(keep).data, t.family(IPv6).filter(keep).data}
}

// Checksum identifies the set of routes, whatever format and order they were
// read in. It is the SHA-256 of the binary form, in hexadecimal.
func (t *Table) Checksum() string {
	h := sha256.New()
	for _, part := range t.binaryParts() {
		h.Write(part)
	}
	return hex.EncodeToString(h.Sum(nil))
}

func (t *Table) binaryParts() [][]byte {
	return [][]byte{binary.BigEndian.AppendUint32(nil, uint32(t.Len(IPv4))), t.v4, t.v6}
}

// MarshalBinary returns the number of IPv4 routes in four bytes, followed by
// the address and length of every route.
func (t *Table) MarshalBinary() ([]byte, error) {
	return slices.Concat(t.binaryParts()...), nil
}

// UnmarshalBinary replaces t with a table that MarshalBinary encoded.
func (t *Table) UnmarshalBinary(data []byte) error {
	errDamaged := errors.New("routes: damaged binary table")
	if len(data) < 4 {
		return errDamaged
	}
	split, data := uint64(binary.BigEndian.Uint32(data))*width4, slices.Clone(data[4:])
	if split > uint64(len(data)) {
		return errDamaged
	}
	decoded := Table{data[:split], data[split:]}
	if !decoded.family(IPv4).canonical() || !decoded.family(IPv6).canonical() {
		return errDamaged
	}
	*t = decoded
	return nil
}
