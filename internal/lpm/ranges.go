package lpm

import (
	"encoding/binary"
	"net/netip"

	"github.com/fwdbench/fwdbench/internal/errs"
)

// maxRanges is what LPM_MAX_HALVINGS can search.
const maxRanges = 1 << 26

// A span is the addresses from start up to the start of the next span.
type span struct {
	start netip.Addr
	entry uint16 // the next hop plus one, or 0 for a miss
}

// planRanges lays out one cell with the number of spans and the index of the
// first entry, then every start, then every entry. A search reads starts alone.
func planRanges(routes []route) (layout, error) {
	spans := flatten(routes)
	if len(spans) > maxRanges {
		return layout{}, errs.Unsupportedf("%s would need %d ranges for this table, and can search %d", BinarySearch, len(spans), maxRanges)
	}
	entriesAt := cellSize + len(spans)*spans[0].start.BitLen()/8
	return arrayLayout(routes, entriesAt+2*len(spans), func(memory []byte) {
		head := view[uint32](memory)
		head[0], head[1] = uint32(len(spans)), uint32(entriesAt/2)
		ipv4, ipv6, entries := view[uint32](memory[cellSize:]), view[uint64](memory[cellSize:]), view[uint16](memory[entriesAt:])
		for i, s := range spans {
			if b := s.start.As16(); s.start.Is4() {
				ipv4[i] = binary.BigEndian.Uint32(b[12:])
			} else {
				ipv6[2*i], ipv6[2*i+1] = binary.BigEndian.Uint64(b[:8]), binary.BigEndian.Uint64(b[8:])
			}
			entries[i] = s.entry
		}
	}), nil
}

// flatten cuts the whole address space into the fewest spans that each have one answer.
func flatten(routes []route) []span {
	everything := netip.PrefixFrom(routes[0].prefix.Addr(), 0).Masked()
	spans := make([]span, 1, len(routes)+1)
	spans[0].start = everything.Addr()
	begin := func(start netip.Addr, entry uint16) {
		if spans[len(spans)-1].start == start {
			spans = spans[:len(spans)-1]
		}
		if len(spans) == 0 || spans[len(spans)-1].entry != entry {
			spans = append(spans, span{start, entry})
		}
	}

	type cover struct {
		prefix netip.Prefix
		entry  uint16
	}
	open := []cover{{everything, 0}} // outermost first
	closeUpTo := func(addr netip.Addr) {
		for n := len(open) - 1; n > 0 && !open[n].prefix.Contains(addr); n-- {
			if after := lastAddr(open[n].prefix).Next(); after.IsValid() {
				begin(after, open[n-1].entry)
			}
			open = open[:n]
		}
	}
	for _, r := range routes {
		closeUpTo(r.prefix.Addr())
		begin(r.prefix.Addr(), r.hop+1)
		open = append(open, cover{r.prefix, r.hop + 1})
	}
	closeUpTo(netip.Addr{}) // which nothing contains
	return spans
}

func lastAddr(p netip.Prefix) netip.Addr {
	b := p.Addr().As16()
	for i, hostBits := 15, p.Addr().BitLen()-p.Bits(); hostBits > 0; i, hostBits = i-1, hostBits-8 {
		b[i] |= 0xff >> max(8-hostBits, 0)
	}
	if p.Addr().Is4() {
		return netip.AddrFrom4([4]byte(b[12:]))
	}
	return netip.AddrFrom16(b)
}
