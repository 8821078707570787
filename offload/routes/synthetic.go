package routes

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"

	"github.com/fwdbench/fwdbench/internal/quantity"
)

const syntheticScheme = "synthetic:"

var generators = []struct {
	name        string
	defaultSize int // 0 if the size is fixed
	generate    func(size int, rng *rand.Rand) *Table
}{
	{"default-route", 0, defaultRoutes},
	{"full-view", fullViewSize, fullView},
	{"contiguous-32", 500_000, contiguous32},
	{"contiguous-48", 100_000, contiguous48},
	{"random-128", 100_000, random128},
}

// generate makes the table that "NAME" or "NAME:SIZE" describes.
func generate(spec string, seed uint64) (*Table, error) {
	name, sizeText, sized := strings.Cut(spec, ":")
	var names []string
	for _, g := range generators {
		if g.name != name {
			names = append(names, g.name)
			continue
		}
		size := g.defaultSize
		if sized {
			if size == 0 {
				return nil, fmt.Errorf("%s takes no size", name)
			}
			var err error
			if size, err = parseSize(sizeText); err != nil {
				return nil, err
			}
		}
		return g.generate(size, newRand(seed, forGenerating)), nil
	}
	return nil, fmt.Errorf("no such synthetic table: use one of %s", strings.Join(names, ", "))
}

func parseSize(text string) (int, error) {
	n, err := quantity.Count(text)
	if err != nil || n < 1 || n > maxRoutes {
		return 0, fmt.Errorf("%q is not a size: use a whole number from 1 to %dM, such as 2500, 500k or 1.9M", text, maxRoutes/1_000_000)
	}
	return int(n), nil
}

func defaultRoutes(int, *rand.Rand) *Table {
	return New(netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0"))
}

// contiguous32 counts host routes up from 16.0.0.0.
func contiguous32(size int, _ *rand.Rand) *Table {
	list := packed{width4, make([]byte, 0, size*width4)}
	for i := range uint64(size) {
		list.append(netip.PrefixFrom(uint128{lo: 16<<24 + i}.addr(IPv4), 32))
	}
	return &Table{v4: list.data}
}

// contiguous48 counts site prefixes up from 2400::/48.
func contiguous48(size int, _ *rand.Rand) *Table {
	list := packed{width6, make([]byte, 0, size*width6)}
	for i := range uint64(size) {
		list.append(netip.PrefixFrom(uint128{hi: 0x2400<<48 + i<<16}.addr(IPv6), 48))
	}
	return &Table{v6: list.data}
}

// random128 scatters host routes over 2400::/6, which has nothing off limits.
// With 122 random bits, no two are the same.
func random128(size int, rng *rand.Rand) *Table {
	list := packed{width6, make([]byte, 0, size*width6)}
	for range size {
		host := uint128{hi: 0x2400 << 48}.withLowBits(122, uint128{rng.Uint64(), rng.Uint64()})
		list.append(netip.PrefixFrom(host.addr(IPv6), 128))
	}
	list.sort(make([]byte, len(list.data)))
	return &Table{v6: list.data}
}
