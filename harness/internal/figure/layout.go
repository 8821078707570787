package figure

import "fmt"

// unlikeInLayout tells apart two stride tables of the same routes. Their size decides
// how often they miss the cache, and that of the baseline's decides a table's cost.
func unlikeInLayout(a, b *Figure) string {
	same := []Trait{Path, Algorithm, Table, Family}
	if a.Path != "xdp-table" && a.Algorithm != "dir-24-8" || a.Key(same) != b.Key(same) {
		return ""
	}
	x, y := a.Run.TableBytes(a.Cell), b.Run.TableBytes(b.Cell)
	if a.Metric == "table_cost" && x == y {
		x, y = a.Run.TableBytes(a.Baseline), b.Run.TableBytes(b.Baseline)
	}
	if x == y || x == 0 || y == 0 {
		return ""
	}
	return fmt.Sprintf("a table of theirs was laid out in %s for one and in %s for the other: measure both with one version of fwdbench",
		Count(int(x), "byte"), Count(int(y), "byte"))
}
