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

// histogram counts routes by prefix length.
type histogram [longestInView + 1]int

func (c *histogram) total() (n int) {
	for _, count := range c {
		n += count
	}
	return n
}

// viewModel describes one family of a full view.
type viewModel struct {
	family  Family
	lengths histogram // at the default size
	longest int       // the last length in use
	regions []region  // in ascending order
	forks   []fork    // in ascending order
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
func (m *viewModel) scaled(size int) (scaled histogram) {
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
	halves   [longestInView + 1][2]histogram // scratch space for each depth
	out      packed                          // comes out sorted
}

// whole is the denominator of a share.
const whole = 1 << 16

// spread divides routes among regions by their weights.
func (c *cascade) spread(regions []region, routes histogram) {
	if len(regions) == 1 {
		c.descend(numberOf(regions[0].prefix.Addr()), regions[0].prefix.Bits(), &routes)
		return
	}
	low, high := regions[:len(regions)/2], regions[len(regions)/2:]
	share := whole * weight(low) / weight(regions)
	var inLow, inHigh histogram
	for length, n := range routes {
		inLow[length], inHigh[length] = c.divide(n, share, room(low, length), room(high, length))
	}
	c.spread(low, inLow)
	c.spread(high, inHigh)
}

// descend places routes, of length depth and longer, in the block at base.
func (c *cascade) descend(base uint128, depth int, routes *histogram) {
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

// The figures below were fitted to the view that AS 3333 gave RIPE RIS in
// May 2026: its prefix lengths, how many blocks of each size hold a route, how
// routes nest, and the depth of its IPv4 trie.

var fullViewSize = view4.lengths.total() + view6.lengths.total()

var view4 = viewModel{
	family: IPv4,
	lengths: histogram{
		8: 15, 9: 15, 10: 40, 11: 100, 12: 300, 13: 580, 14: 1_200, 15: 2_150, 16: 13_600,
		17: 8_300, 18: 13_400, 19: 25_500, 20: 45_600, 21: 52_500, 22: 113_700, 23: 108_000, 24: 657_000,
	},
	longest: 24,
	regions: publicSlash8s(),
	forks: []fork{
		{from: 8, lopsided: 5, lowFirst: 50, apart: 95},
		{from: 12, lopsided: 50, lowFirst: 50, apart: 100},
		{from: 16, lopsided: 30, lowFirst: 50, apart: 25},
		{from: 19, lopsided: 75, lowFirst: 50, apart: 65},
		{from: 22, lopsided: 0, lowFirst: 50, apart: 20},
	},
}

var view6 = viewModel{
	family: IPv6,
	lengths: histogram{
		20: 15, 22: 15, 24: 45, 26: 45, 28: 180, 29: 5_400, 30: 800, 31: 300, 32: 26_700,
		33: 5_400, 34: 5_200, 35: 1_800, 36: 9_400, 37: 1_200, 38: 2_700, 39: 1_800, 40: 23_100,
		41: 1_700, 42: 2_900, 43: 1_500, 44: 24_900, 45: 4_500, 46: 5_600, 47: 8_900, 48: 111_900,
	},
	longest: 48,
	regions: []region{
		{netip.MustParsePrefix("2001:4000::/18"), 10},
		{netip.MustParsePrefix("2400::/12"), 32},
		{netip.MustParsePrefix("2600::/13"), 13},
		{netip.MustParsePrefix("2620::/23"), 1},
		{netip.MustParsePrefix("2800::/13"), 20},
		{netip.MustParsePrefix("2a00::/12"), 18},
		{netip.MustParsePrefix("2a10::/13"), 4},
		{netip.MustParsePrefix("2c0e::/15"), 2},
	},
	forks: []fork{
		{from: 12, lopsided: 25, lowFirst: 60, apart: 35},
		{from: 24, lopsided: 70, lowFirst: 80, apart: 0},
		{from: 26, lopsided: 85, lowFirst: 80, apart: 0},
		{from: 32, lopsided: 95, lowFirst: 70, apart: 10},
		{from: 40, lopsided: 60, lowFirst: 70, apart: 20},
	},
}

// publicSlash8s returns the unicast /8s that hold no private or off-limits
// range. Their weights range from nearly empty to four times the mean.
func publicSlash8s() (regions []region) {
	for first := 1; first < 224; first++ {
		switch first {
		case 10, 100, 127, 169, 172, 192, 198:
			continue
		}
		p := netip.PrefixFrom(netip.AddrFrom4([4]byte{byte(first)}), 8)
		h := hash(p)
		regions = append(regions, region{p, int((1 + h%16) * (1 + h/16%16))})
	}
	return regions
}
