package routes

import (
	"bytes"
	"net/netip"
	"sort"
)

const (
	width4 = 4 + 1
	width6 = 16 + 1
)

// packed holds prefixes of one family as records of address and length.
// Comparing records bytewise orders the prefixes, and the garbage collector has
// nothing to scan.
type packed struct {
	width int
	data  []byte
}

func (l packed) len() int              { return len(l.data) / l.width }
func (l packed) record(i int) []byte   { return l.data[i*l.width : (i+1)*l.width] }
func (l packed) slice(i, j int) packed { return packed{l.width, l.data[i*l.width : j*l.width]} }

func (l packed) prefix(i int) netip.Prefix {
	r := l.record(i)
	addr, _ := netip.AddrFromSlice(r[:l.width-1])
	return netip.PrefixFrom(addr, int(r[l.width-1]))
}

func (l *packed) append(p netip.Prefix) {
	addr := p.Addr().As16()
	l.data = append(append(l.data, addr[width6-l.width:]...), byte(p.Bits()))
}

// appendNew appends a record unless it repeats the last one.
func (l *packed) appendNew(record []byte) {
	if !bytes.HasSuffix(l.data, record) {
		l.data = append(l.data, record...)
	}
}

// has searches a sorted list.
func (l packed) has(p netip.Prefix) bool {
	addr := p.Addr().As16()
	key := append(addr[:], byte(p.Bits()))[width6-l.width:]
	_, found := sort.Find(l.len(), func(i int) int { return bytes.Compare(key, l.record(i)) })
	return found
}

func (l packed) filter(keep func(netip.Prefix) bool) packed {
	kept := packed{width: l.width}
	for i := range l.len() {
		if keep(l.prefix(i)) {
			kept.data = append(kept.data, l.record(i)...)
		}
	}
	return kept
}

// canonical reports whether l is whole, masked, sorted and free of duplicates.
func (l packed) canonical() bool {
	for i := range l.len() {
		if p := l.prefix(i); !p.IsValid() || p != p.Masked() {
			return false
		}
		if i > 0 && bytes.Compare(l.record(i-1), l.record(i)) >= 0 {
			return false
		}
	}
	return len(l.data)%l.width == 0
}

// sort is a radix sort, so that ten times the routes take ten times as long.
// It needs as much scratch space as l has data.
func (l packed) sort(scratch []byte) { l.sortFrom(0, scratch) }

// sortFrom sorts records that agree in all bytes before column.
func (l packed) sortFrom(column int, scratch []byte) {
	const fewRecords = 24
	if column == l.width {
		return
	}
	if l.len() <= fewRecords {
		l.insertionSort(scratch)
		return
	}
	var next [256 + 1]int // where the next record of each bucket goes
	for i := column; i < len(l.data); i += l.width {
		next[int(l.data[i])+1]++
	}
	for b := range 256 {
		next[b+1] += next[b]
	}
	unsorted := packed{l.width, scratch[:copy(scratch, l.data)]}
	for i := range unsorted.len() {
		r := unsorted.record(i)
		copy(l.record(next[r[column]]), r)
		next[r[column]]++
	}
	start := 0
	for _, end := range next[:256] {
		if end-start > 1 {
			l.slice(start, end).sortFrom(column+1, scratch)
		}
		start = end
	}
}

func (l packed) insertionSort(scratch []byte) {
	for i := 1; i < l.len(); i++ {
		r := scratch[:copy(scratch, l.record(i))]
		j := i
		for ; j > 0 && bytes.Compare(l.record(j-1), r) > 0; j-- {
			copy(l.record(j), l.record(j-1))
		}
		copy(l.record(j), r)
	}
}

// union merges two sorted lists into a new one without duplicates.
func union(a, b packed) packed {
	w := a.width
	merged := packed{w, make([]byte, 0, len(a.data)+len(b.data))}
	for x, y := a.data, b.data; len(x)+len(y) > 0; x = x[w:] {
		if len(x) == 0 || len(y) > 0 && bytes.Compare(y[:w], x[:w]) < 0 {
			x, y = y, x
		}
		merged.appendNew(x[:w])
	}
	return merged
}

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
