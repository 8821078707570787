package routes

import "net/netip"

// The figures below were fitted to the view that AS 3333 gave RIPE RIS in
// May 2026: its prefix lengths, how many blocks of each size hold a route, how
// routes nest, and the depth of its IPv4 trie.

var fullViewSize = view4.lengths.total() + view6.lengths.total()

var view4 = viewModel{
	family: IPv4,
	lengths: census{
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
	lengths: census{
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
