package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/result"
)

// An edition is a table as one run found it. A file keeps its name when its routes change.
type edition struct{ measure, table, started string }

func editionOf(r result.Row) edition { return edition{r.Measure, r.Table, r.Started} }

// tellTablesApart adds to each table's name its routes, so that runs share a table
// only if they agree on those.
func tellTablesApart(rows []result.Row) []result.Row {
	counts := countRoutes(rows)
	editions := slices.SortedFunc(maps.Keys(counts), func(a, b edition) int { return strings.Compare(b.started, a.started) })
	for i, e := range editions {
		for _, later := range editions[:i] {
			if e.measure == later.measure && e.table == later.table && agree(counts[e], counts[later]) {
				maps.Copy(counts[later], counts[e])
				counts[e] = counts[later]
				break
			}
		}
	}
	rows = slices.Clone(rows)
	for i, r := range rows {
		rows[i].Table = fmt.Sprint(r.Table, " ", counts[editionOf(r)])
	}
	return rows
}

// countRoutes gives by family the routes that a search met, or that a device was offered.
func countRoutes(rows []result.Row) map[edition]map[int]float64 {
	counts := map[edition]map[int]float64{}
	for _, r := range rows {
		e := editionOf(r)
		if counts[e] == nil {
			counts[e] = map[int]float64{}
		}
		switch {
		case r.Measure == result.Throughput && r.Routes != nil:
			counts[e][r.Family] = max(counts[e][r.Family], float64(*r.Routes))
		case (r.Metric == "routes_offloaded" || r.Metric == "routes_failed") && r.Value != nil:
			counts[e][r.Family] += *r.Value
		}
	}
	return counts
}

// agree reports whether two counts have a family in common, and differ in none.
// A table that never went in may be any.
func agree(a, b map[int]float64) bool {
	common := false
	for family, routes := range a {
		other, ok := b[family]
		if ok && other != routes {
			return false
		}
		common = common || ok
	}
	return common || len(a) == 0 || len(b) == 0
}

// newest keeps, of what several runs have measured, the latest.
func newest(rows []result.Row) []result.Row {
	type key struct {
		metric, table, destinations, hop string
		family, size, cores, workingSet  int
		rule, ignoreLinkdown             bool
	}
	var kept []result.Row
	index := map[key]int{}
	for _, r := range rows {
		k := key{r.Metric, r.Table, r.Destinations, r.NextHop, r.Family, orZero(r.FrameSize), orZero(r.Cores), r.WorkingSet, r.FIBRule, r.IgnoreLinkdown}
		if i, ok := index[k]; !ok {
			index[k], kept = len(kept), append(kept, r)
		} else if r.Started > kept[i].Started {
			kept[i] = r
		}
	}
	return kept
}
