package routes

import (
	"math/rand/v2"
	"net/netip"
)

// The synthetic full view is a cascade. It starts with the right number of
// routes of every length and hands them down the binary tree of addresses,
// unevenly at every fork, until each has reached a block of its own length.
// Unevenness at every scale is what clusters the Internet's table, and the
// clusters decide the shape of a trie.

const longestInView = 48

// census counts routes by prefix length.
type census [longestInView + 1]int

func (c *census) total() (n int) {
	for _, count := range c {
		n += count
	}
	return n
}

// viewModel describes one family of a full view.
type viewModel struct {
	family  Family
	lengths census   // at the default size
	longest int      // the last length in use
	regions []region // in ascending order
	forks   []fork   // in ascending order
}

// region is a block that routes are allocated from.
type region struct {
	prefix netip.Prefix
	weight int
}

// fork says how blocks divide their routes between their halves, from a prefix
// length on. Chances are in percent.
type fork struct {
	from     int
	lopsided int // chance that one half gets all that it can hold
	lowFirst int // chance that the lower half is the fuller one
	apart    int // chance that the aggregates of one length go against the rest
}

func fullView(size int, rng *rand.Rand) *Table {
	size6 := int(int64(size) * int64(view6.lengths.total()) / int64(fullViewSize))
	return &Table{view4.generate(size-size6, rng).data, view6.generate(size6, rng).data}
}

func (m *viewModel) generate(size int, rng *rand.Rand) packed {
	c := cascade{viewModel: m, rng: rng, addrBits: m.regions[0].prefix.Addr().BitLen()}
	width := c.addrBits/8 + 1
	c.out = packed{width, make([]byte, 0, size*width)}
	for _, f := range m.forks {
		for depth := f.from; depth <= m.longest; depth++ {
			c.forkAt[depth] = f
		}
	}
	c.spread(m.regions, m.scaled(size))
	return c.out
}

// scaled returns the model's lengths for a table of another size. Routes for
// which their length has no room move to the next longer one.
func (m *viewModel) scaled(size int) (scaled census) {
	total, modelled, placed := m.lengths.total(), 0, 0
	for length, count := range m.lengths {
		modelled += count
		scaled[length] = min(size*modelled/total-placed, room(m.regions, length))
		placed += scaled[length]
	}
	return scaled
}

// room returns how many prefixes of one length fit into the regions.
func room(regions []region, length int) (n int) {
	for _, r := range regions {
		if length >= r.prefix.Bits() {
			n += 1 << (length - r.prefix.Bits())
		}
	}
	return n
}

func weight(regions []region) (w int) {
	for _, r := range regions {
		w += r.weight
	}
	return w
}

type cascade struct {
	*viewModel
	rng      *rand.Rand
	addrBits int
	forkAt   [longestInView + 1]fork
	halves   [longestInView + 1][2]census // scratch space for each depth
	out      packed                       // comes out sorted
}

// whole is the denominator of a share.
const whole = 1 << 16

// spread divides routes among regions by their weights.
func (c *cascade) spread(regions []region, routes census) {
	if len(regions) == 1 {
		c.descend(numberOf(regions[0].prefix.Addr()), regions[0].prefix.Bits(), &routes)
		return
	}
	low, high := regions[:len(regions)/2], regions[len(regions)/2:]
	share := whole * weight(low) / weight(regions)
	var inLow, inHigh census
	for length, n := range routes {
		inLow[length], inHigh[length] = c.divide(n, share, room(low, length), room(high, length))
	}
	c.spread(low, inLow)
	c.spread(high, inHigh)
}

// descend places routes, of length depth and longer, in the block at base.
func (c *cascade) descend(base uint128, depth int, routes *census) {
	if routes[depth] > 0 {
		c.out.append(netip.PrefixFrom(base.addr(c.family), depth))
	}
	f, low, high := c.forkAt[depth], &c.halves[depth][0], &c.halves[depth][1]
	common := c.share(f)
	inLow, inHigh := 0, 0
	for length := depth + 1; length <= c.longest; length++ {
		low[length], high[length] = 0, 0
		if routes[length] == 0 {
			continue
		}
		share, room := common, 1<<(length-depth-1)
		if length < c.longest && c.chance(f.apart) {
			share = whole - common
		}
		low[length], high[length] = c.divide(routes[length], share, room, room)
		inLow, inHigh = inLow+low[length], inHigh+high[length]
	}
	if inLow > 0 {
		c.descend(base, depth+1, low)
	}
	if inHigh > 0 {
		c.descend(base.withBit(c.addrBits-depth-1), depth+1, high)
	}
}

// share draws the part of a block's routes that goes to its lower half.
func (c *cascade) share(f fork) int {
	lesser := 0
	if !c.chance(f.lopsided) {
		lesser = max(c.rng.IntN(whole/2), c.rng.IntN(whole/2))
	}
	if c.chance(f.lowFirst) {
		return whole - lesser
	}
	return lesser
}

// divide splits n routes by share, rounding at random, as far as room allows.
func (c *cascade) divide(n, share, roomLow, roomHigh int) (low, high int) {
	low = (n*share + c.rng.IntN(whole)) / whole
	low = max(min(low, roomLow), n-roomHigh)
	return low, n - low
}

func (c *cascade) chance(percent int) bool { return c.rng.IntN(100) < percent }
