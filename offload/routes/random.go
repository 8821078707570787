package routes

import (
	"iter"
	"math/rand/v2"
)

// purpose keeps the uses of one seed independent. Were destinations drawn in
// the order of installation, lookups would walk the kernel's memory in order
// and miss the cache less than real traffic does.
type purpose uint64

const (
	forShuffling purpose = iota + 1
	forSampling
	forDestinations
	forGenerating
)

// newRand returns a generator from which callers draw only integers:
// floating-point results may differ between architectures.
func newRand(seed uint64, p purpose) *rand.Rand {
	return rand.New(rand.NewPCG(mix(seed), mix(uint64(p))))
}

// mix is the SplitMix64 finaliser: every input bit affects every output bit.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// permutation yields 0 to n-1 in random order, shuffling only as far as it is read.
func permutation(n int, rng *rand.Rand) iter.Seq[int] {
	return func(yield func(int) bool) {
		order := make([]uint32, n)
		for i := range order {
			order[i] = uint32(i)
		}
		for i := range order {
			j := i + rng.IntN(n-i)
			order[i], order[j] = order[j], order[i]
			if !yield(int(order[i])) {
				return
			}
		}
	}
}
