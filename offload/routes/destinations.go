package routes

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
)

// Pattern is the order in which traffic goes to its destinations. Cache misses
// are most of what a lookup costs, so it matters as much as the table does.
type Pattern string

// With one seed and working set, all patterns but One use the same addresses.
const (
	One    Pattern = "one"    // a single address
	Sweep  Pattern = "sweep"  // ascending order
	Random Pattern = "random" // random order
	Zipf   Pattern = "zipf"   // random order, the address of rank r with weight 1/r
)

// maxZipfRepeats bounds a Zipf sequence at about 3.3M entries more than its
// working set. Ranks beyond it appear once each, which is above their weight.
const maxZipfRepeats = 1 << 18

var globalUnicast = netip.MustParsePrefix("2000::/3")

// Destinations returns a sequence of addresses for the caller to cycle through.
// It holds workingSet distinct ones, or fewer if the table covers no more. Only
// Zipf repeats them. One ignores workingSet.
//
// Routes are picked uniformly, none twice before all have had a turn, and then
// an address within each. No address lies in a range that [Table.Routable]
// leaves out, and an IPv6 default route stands for 2000::/3.
func (t *Table) Destinations(f Family, p Pattern, workingSet int, seed uint64) ([]netip.Addr, error) {
	switch {
	case p == One:
		workingSet = 1
	case p != Sweep && p != Random && p != Zipf:
		return nil, fmt.Errorf("unknown destination pattern %q: use one, sweep, random or zipf", p)
	case workingSet < 1 || workingSet > maxRoutes:
		return nil, fmt.Errorf("a working set of %d addresses is out of range: use 1 to %d", workingSet, maxRoutes)
	}

	rng := newRand(seed, forDestinations)
	addrs := firstDistinct(t.candidates(f, rng), workingSet)
	if len(addrs) == 0 {
		return nil, fmt.Errorf("the table has no %v route that traffic may be sent to", f)
	}
	switch p {
	case Sweep:
		slices.SortFunc(addrs, netip.Addr.Compare)
		return addrs, nil
	case Zipf:
		shuffle(addrs, rng) // so that rank is independent of a route's size
		addrs = withZipfRepeats(addrs)
	}
	shuffle(addrs, rng)
	return addrs, nil
}

// candidates yields one address of every route, then a second of every route
// that has one, and so on. Nested routes may yield the same address.
func (t *Table) candidates(f Family, rng *rand.Rand) iter.Seq[netip.Addr] {
	return func(yield func(netip.Addr) bool) {
		salt := rng.Uint64()
		list := t.family(f)
		for turn := uint64(0); list.len() > 0; turn++ {
			unspent := packed{width: list.width}
			for i := range permutation(list.len(), rng) {
				p := list.prefix(i)
				if offLimitsIndex(p) >= 0 {
					continue
				}
				if p.Bits() < globalUnicast.Bits() && p.Overlaps(globalUnicast) {
					p = globalUnicast
				}
				a := nthAddress(p, turn, salt)
				if offLimitsIndex(netip.PrefixFrom(a, a.BitLen())) < 0 && !yield(a) {
					return
				}
				if (turn+1)>>hostBits(p) == 0 {
					unspent.append(p)
				}
			}
			list = unspent
		}
	}
}

// nthAddress enumerates the addresses of p, each once, in a scrambled order.
func nthAddress(p netip.Prefix, n, salt uint64) netip.Addr {
	key := mix(hash(p) ^ salt)
	width := min(hostBits(p), 64)
	// Each step is a bijection on numbers of that width.
	for round := range uint64(3) {
		n = (n + key) * (mix(key+round) | 1) & (1<<width - 1)
		n ^= n >> (width/2 + 1)
	}
	return numberOf(p.Addr()).withLowBits(hostBits(p), uint128{mix(n ^ key), n}).addr(FamilyOf(p.Addr()))
}

func firstDistinct(candidates iter.Seq[netip.Addr], n int) []netip.Addr {
	var addrs []netip.Addr
	seen := make(map[uint128]struct{})
	for a := range candidates {
		if seen[numberOf(a)] = struct{}{}; len(seen) > len(addrs) {
			addrs = append(addrs, a)
		}
		if len(addrs) == n {
			break
		}
	}
	return addrs
}

// withZipfRepeats appends copies until the address of rank r appears 1/r as
// often as the first.
func withZipfRepeats(addrs []netip.Addr) []netip.Addr {
	top := min(len(addrs), maxZipfRepeats)
	for rank := 1; rank <= top; rank++ {
		for range top/rank - 1 {
			addrs = append(addrs, addrs[rank-1])
		}
	}
	return addrs
}

func shuffle(addrs []netip.Addr, rng *rand.Rand) {
	rng.Shuffle(len(addrs), func(i, j int) { addrs[i], addrs[j] = addrs[j], addrs[i] })
}

// Edges returns, sorted, the addresses at which a wrong match is likeliest: the
// first and last of up to n sampled routes, and their neighbours outside, which
// the table may not cover. Like Destinations, it leaves out what is never forwarded.
func (t *Table) Edges(f Family, n int, seed uint64) []netip.Addr {
	var edges []netip.Addr
	for prefix := range t.Only(f).Sample(n, seed).All(f) {
		first := prefix.Addr()
		last := numberOf(first).withLowBits(hostBits(prefix), uint128{math.MaxUint64, math.MaxUint64}).addr(f)
		for _, a := range []netip.Addr{first.Prev(), first, last, last.Next()} {
			if a.IsGlobalUnicast() && offLimitsIndex(netip.PrefixFrom(a, a.BitLen())) < 0 {
				edges = append(edges, a)
			}
		}
	}
	slices.SortFunc(edges, netip.Addr.Compare)
	return slices.Compact(edges)
}
