package harness

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// A sitting is the cells that are measured in one go, their frames interleaved.
type sitting = []*cell

// schedule returns the sittings of one round, in an order that favours no cell.
//
// Routers side by side sit together if their frames are alike. On a shared
// router each cell sits alone, next to those with its table and then its path,
// since changing either takes seconds.
func schedule(cells []*cell, sideBySide bool, random *rand.Rand) []sitting {
	cells = slices.Clone(cells)
	random.Shuffle(len(cells), func(i, j int) { cells[i], cells[j] = cells[j], cells[i] })

	if sideBySide {
		return groupBy(cells, func(c *cell) any { return [3]any{c.Family, c.FrameSize, c.Destinations} })
	}

	tableRank, pathRank := map[string]int{}, map[string]int{}
	for i, c := range cells {
		tableRank[c.Table], pathRank[c.Path] = i, i
	}
	slices.SortStableFunc(cells, func(a, b *cell) int {
		return cmp.Or(tableRank[a.Table]-tableRank[b.Table], pathRank[a.Path]-pathRank[b.Path])
	})
	return slices.Collect(slices.Chunk(cells, 1))
}
