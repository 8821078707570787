package lpm

import (
	"math"
	"net/netip"
	"slices"
	"unsafe"

	"github.com/fwdbench/fwdbench/internal/errs"
)

// A stride table is one array: a root that the first bytes of the address index,
// then groups of 256 entries for one further byte each. An entry with its top bit
// set numbers a group. Any other is the next hop plus one, or 0 for a miss.
//
// With a root of three bytes and entries of two, this is DIR-24-8.
//
// The root is no wider than the longest prefix. A default route painted over all
// 32 MiB would miss the cache more often than a full view does, whose
// destinations lie closer together.
type strideTable[E uint16 | uint32] struct {
	rootBytes  int
	unusedBits int // of those bytes; with any there are no groups
}

const groupSize = 256

func planStrides(routes []route) (layout, error) {
	if routes[0].prefix.Addr().Is4() {
		return strideTable[uint16]{rootBytes: 3}.plan(routes)
	}
	return strideTable[uint32]{rootBytes: 2}.plan(routes)
}

func (strideTable[E]) groupFlag() E    { return ^(^E(0) >> 1) }
func (s strideTable[E]) rootSize() int { return 1 << (8*s.rootBytes - s.unusedBits) }

func (s strideTable[E]) plan(routes []route) (layout, error) {
	longest := slices.MaxFunc(routes, func(a, b route) int { return a.prefix.Bits() - b.prefix.Bits() })
	s.unusedBits = max(0, 8*s.rootBytes-longest.prefix.Bits())
	groups := s.countGroups(routes)
	// A group's number must fit beside the flag, and an entry's index in 32 bits.
	if most := min(int(s.groupFlag()), (math.MaxUint32-s.rootSize())/groupSize); groups > most {
		return layout{}, errs.Unsupportedf("%s would need %d groups for this table's routes longer than /%d, and can number %d",
			Dir248, groups, 8*s.rootBytes, most)
	}
	size := (s.rootSize() + groups*groupSize) * int(unsafe.Sizeof(E(0)))
	l := arrayLayout(routes, size, func(memory []byte) { s.write(view[E](memory), routes) })
	l.constants = map[string]uint32{nameOf(routes, "unused_bits"): uint32(s.unusedBits)}
	return l, nil
}

// countGroups relies on the order: the routes that share a group are adjacent.
func (s strideTable[E]) countGroups(routes []route) (groups int) {
	var latest [16]netip.Prefix // what the latest group at each depth stands for
	for _, r := range routes {
		for depth := s.rootBytes; 8*depth < r.prefix.Bits(); depth++ {
			if !latest[depth].Contains(r.prefix.Addr()) {
				latest[depth] = netip.PrefixFrom(r.prefix.Addr(), 8*depth)
				groups++
			}
		}
	}
	return groups
}

// write paints each route over those that cover it, which came before.
func (s strideTable[E]) write(entries []E, routes []route) {
	groups := entries[s.rootSize():]
	var used E
	for _, r := range routes {
		addr := r.prefix.Addr().AsSlice()
		level, index, depth := entries, 0, s.rootBytes
		for _, b := range addr[:depth] {
			index = index<<8 | int(b)
		}
		for ; 8*depth < r.prefix.Bits(); depth++ {
			entry := &level[index]
			if *entry&s.groupFlag() == 0 {
				paint(groups[int(used)*groupSize:][:groupSize], *entry)
				*entry = s.groupFlag() | used
				used++
			}
			level, index = groups[int(*entry&^s.groupFlag())*groupSize:], int(addr[depth])
		}
		paint(level[index>>s.unusedBits:][:1<<(8*depth-s.unusedBits-r.prefix.Bits())], E(r.hop)+1)
	}
}

func paint[E any](entries []E, value E) {
	for i := range entries {
		entries[i] = value
	}
}
