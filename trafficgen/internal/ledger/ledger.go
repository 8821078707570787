// Package ledger records which sequence numbers of a stream have come back.
package ledger

const pageBits = 1 << 16

// A Ledger counts arrivals exactly, however late or often a number comes. It
// keeps one bit a frame, and only around the numbers that are still missing.
// The zero value is ready to use.
type Ledger struct {
	Received   uint64 // distinct numbers
	Duplicated uint64 // arrivals beyond each number's first
	Reordered  uint64 // first arrivals that came after a higher number

	next  uint64 // one past the highest number seen
	pages []*page
	spare *page
}

type page struct {
	seen  [pageBits / 64]uint64
	count int
}

// complete stands in for every page whose numbers have all arrived.
var complete = new(page)

// Record notes an arrival, and reports whether it is the first of that number.
func (l *Ledger) Record(seq uint64) bool {
	index, word, bit := seq/pageBits, seq%pageBits/64, uint64(1)<<(seq%64)
	p := l.page(index)
	if p == complete || p.seen[word]&bit != 0 {
		l.Duplicated++
		return false
	}
	p.seen[word] |= bit
	if p.count++; p.count == pageBits {
		*p = page{}
		l.pages[index], l.spare = complete, p
	}

	l.Received++
	if seq < l.next {
		l.Reordered++
	}
	l.next = max(l.next, seq+1)
	return true
}

// Has reports whether the number has arrived.
func (l *Ledger) Has(seq uint64) bool {
	if seq/pageBits >= uint64(len(l.pages)) {
		return false
	}
	p := l.pages[seq/pageBits]
	return p == complete || p != nil && p.seen[seq%pageBits/64]&(1<<(seq%64)) != 0
}

func (l *Ledger) page(index uint64) *page {
	for uint64(len(l.pages)) <= index {
		l.pages = append(l.pages, nil)
	}
	if l.pages[index] == nil {
		if l.spare == nil {
			l.spare = new(page)
		}
		l.pages[index], l.spare = l.spare, nil
	}
	return l.pages[index]
}
