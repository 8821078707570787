package lpm

import (
	"errors"
	"math/bits"
	"net/netip"
	"slices"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// trieNodeSize is the allocator's size class for struct lpm_trie_node with our
// keys and values. The kernel's own figure for the map leaves out the branches.
const trieNodeSize = 64

type trieKey[A [4]byte | [16]byte] struct {
	Length uint32
	Addr   A
}

func planTrie(routes []route) (layout, error) {
	addr := routes[0].prefix.Addr()
	return layout{
		spec: &ebpf.MapSpec{
			Name: nameOf(routes, "trie"), Type: ebpf.LPMTrie, Flags: unix.BPF_F_NO_PREALLOC,
			KeySize: uint32(4 + addr.BitLen()/8), ValueSize: 2, MaxEntries: uint32(len(routes)),
		},
		bytes: int64(len(routes)+countBranches(routes)) * trieNodeSize,
		fill: func(m *ebpf.Map) error {
			if addr.Is4() {
				return fillTrie(m, routes, netip.Addr.As4)
			}
			return fillTrie(m, routes, netip.Addr.As16)
		},
	}, nil
}

func fillTrie[A [4]byte | [16]byte](m *ebpf.Map, routes []route, bytesOf func(netip.Addr) A) error {
	for batch := range slices.Chunk(routes, 1<<14) {
		keys, hops := make([]trieKey[A], len(batch)), make([]uint16, len(batch))
		for i, r := range batch {
			keys[i], hops[i] = trieKey[A]{uint32(r.prefix.Bits()), bytesOf(r.prefix.Addr())}, r.hop
		}
		_, err := m.BatchUpdate(keys, hops, nil)
		if errors.Is(err, ebpf.ErrNotSupported) { // before Linux 5.13
			err = nil
			for i := 0; i < len(keys) && err == nil; i++ {
				err = m.Put(&keys[i], &hops[i])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// countBranches counts the nodes that the kernel adds where two routes part and
// no route is. In sorted order, exactly one pair of neighbours parts at each.
func countBranches(routes []route) (n int) {
	for i, r := range routes[1:] {
		before := routes[i].prefix
		if before.Contains(r.prefix.Addr()) {
			continue
		}
		fork := netip.PrefixFrom(before.Addr(), commonBits(before.Addr(), r.prefix.Addr())).Masked()
		if _, isRoute := slices.BinarySearchFunc(routes[:i], fork, route.compare); !isRoute {
			n++
		}
	}
	return n
}

func commonBits(a, b netip.Addr) int {
	x, y := a.As16(), b.As16()
	for i := range x {
		if x[i] != y[i] {
			return 8*i + bits.LeadingZeros8(x[i]^y[i]) - (128 - a.BitLen())
		}
	}
	return a.BitLen()
}
