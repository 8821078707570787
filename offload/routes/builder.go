package routes

import "net/netip"

// builder collects prefixes in any order. It drops duplicates as it goes, so
// its memory follows the distinct prefixes and not the length of the input.
type builder struct {
	v4, v6 growingSet
}

func newBuilder() *builder {
	return &builder{
		v4: growingSet{packed{width: width4}, packed{width: width4}},
		v6: growingSet{packed{width: width6}, packed{width: width6}},
	}
}

// add takes a valid, masked prefix.
func (b *builder) add(p netip.Prefix) {
	if p.Addr().Is4() {
		b.v4.add(p)
	} else {
		b.v6.add(p)
	}
}

// atLeast returns a lower bound on the number of distinct prefixes so far.
func (b *builder) atLeast() int { return b.v4.distinct.len() + b.v6.distinct.len() }

func (b *builder) table() *Table {
	b.v4.settle()
	b.v6.settle()
	return &Table{b.v4.distinct.data, b.v6.distinct.data}
}

type growingSet struct {
	distinct packed // sorted
	pending  packed
}

func (s *growingSet) add(p netip.Prefix) {
	const minPendingBytes = 1 << 20
	s.pending.append(p)
	// Settling only when the set may have doubled keeps the total cost linear.
	if len(s.pending.data) >= max(len(s.distinct.data), minPendingBytes) {
		s.settle()
	}
}

func (s *growingSet) settle() {
	s.pending.sort(make([]byte, len(s.pending.data)))
	s.distinct = union(s.distinct, s.pending)
	s.pending.data = s.pending.data[:0]
}
