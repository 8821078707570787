package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/fwdbench/fwdbench/harness/result"
)

// saturation is the share of their time from which cores count as the bottleneck.
const saturation = 0.9

// A workload is the searches of one family that come nearest to the demand. They
// differ only in their cores.
type workload struct {
	familyShare
	pdrs   []result.Row // fewest cores first
	spoilt []result.Row // those on other numbers of cores, that gave no rate
	cpu    result.Row   // the time of a frame, with the most cores
}

func saturated(pdr result.Row) bool {
	return pdr.Status == result.OK && !pdr.AtLeast && orZero(pdr.CPUBusy) >= saturation
}

func usable(row result.Row) bool {
	return (row.Status == result.OK || row.Status == result.GeneratorLimited) && orZero(row.Value) > 0
}

func withMetric(rows []result.Row, metric string) []result.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r result.Row) bool { return r.Metric != metric })
}

// keepBest keeps the rows that share the lowest rank.
func keepBest[T cmp.Ordered](rows []result.Row, rank func(result.Row) T) []result.Row {
	best := rank(slices.MinFunc(rows, func(a, b result.Row) int { return cmp.Compare(rank(a), rank(b)) }))
	return slices.DeleteFunc(slices.Clone(rows), func(r result.Row) bool { return rank(r) != best })
}

// installed counts a table's routes by family, as far as any row knows them.
func installed(rows []result.Row, table string) map[int]float64 {
	routes := map[int]float64{}
	for _, r := range rows {
		if r.Table == table && r.Measure == result.Throughput {
			routes[r.Family] = max(routes[r.Family], float64(orZero(r.Routes)))
		}
	}
	return routes
}

func total(byFamily map[int]float64) float64 { return byFamily[4] + byFamily[6] }

// chooseWorkload never replaces a search that failed by one with another table,
// easier destinations, or frames that are further from the demand's.
func chooseWorkload(rows []result.Row, s familyShare, d Demand) (workload, error) {
	pdrs := slices.DeleteFunc(withMetric(rows, "pdr"), func(r result.Row) bool { return r.Family != s.family })
	if len(pdrs) == 0 {
		return workload{}, fmt.Errorf("no throughput was measured for IPv%d, which is %s of the traffic; run throughput with --set families=4,6", s.family, percent(s.share))
	}
	pdrs = keepBest(pdrs, func(r result.Row) float64 { return tableRank(total(installed(rows, r.Table)), d) })
	pdrs = keepBest(pdrs, func(r result.Row) string { return r.Table })
	pdrs = keepBest(pdrs, func(r result.Row) string { return fmt.Sprint(r.FIBRule, r.IgnoreLinkdown, r.NextHop == "down") })
	pdrs = keepBest(pdrs, func(r result.Row) int {
		return slices.Index([]string{"random", "zipf", "sweep", "one"}, r.Destinations)
	})
	pdrs = keepBest(pdrs, func(r result.Row) int { return -r.WorkingSet })

	distance := func(r result.Row) float64 { return sizeDistance(r, d) }
	spoilt := slices.DeleteFunc(slices.Clone(pdrs), usable)
	if pdrs = slices.DeleteFunc(pdrs, func(r result.Row) bool { return !usable(r) }); len(pdrs) == 0 {
		return workload{}, whyUnusable(keepBest(spoilt, distance)[0])
	}

	// Large frames fill the line before they fill a core, and then tell nothing about cores.
	sizes := slices.DeleteFunc(slices.Clone(pdrs), func(r result.Row) bool { return !saturated(r) })
	if len(sizes) == 0 {
		sizes = pdrs
	}
	nearest := keepBest(sizes, distance)[0]
	if len(spoilt) > 0 {
		if nearer := keepBest(spoilt, distance)[0]; distance(nearer) < distance(nearest) {
			return workload{}, whyUnusable(nearer)
		}
	}
	otherSize := func(r result.Row) bool { return orZero(r.FrameSize) != orZero(nearest.FrameSize) }
	w := workload{familyShare: s, pdrs: slices.DeleteFunc(pdrs, otherSize), spoilt: slices.DeleteFunc(spoilt, otherSize)}
	slices.SortFunc(w.pdrs, func(a, b result.Row) int { return orZero(a.Cores) - orZero(b.Cores) })

	for _, r := range withMetric(rows, "cpu_per_packet") {
		if r.Cell == w.last().Cell && r.Started == w.last().Started {
			w.cpu = r
		}
	}
	return w, nil
}

func whyUnusable(pdr result.Row) error {
	if pdr.Status == result.OK {
		return fmt.Errorf("%s lost too many frames at every rate", pdr.Cell)
	}
	return fmt.Errorf("%s is %s: %s", pdr.Cell, pdr.Status, pdr.Reason)
}

func (w workload) last() result.Row { return w.pdrs[len(w.pdrs)-1] }

// tableRank prefers the smallest table that is as large as the last year's, and
// else the largest. One whose size is not known may be that, as it never went in.
func tableRank(routes float64, d Demand) float64 {
	const beyondAnyTable = 1e12
	switch {
	case d.Routes > 0 && routes >= d.routes(d.Years):
		return routes
	case routes == 0:
		return beyondAnyTable
	}
	return 2*beyondAnyTable - routes
}

// sizeDistance is the logarithm of the ratio between a row's frames and the demand's.
func sizeDistance(r result.Row, d Demand) float64 {
	const smallestIPv6 = 78 // that is measured
	wanted := d.FrameSize
	if r.Family == 6 {
		wanted = max(wanted, smallestIPv6)
	}
	return math.Abs(math.Log(float64(orZero(r.FrameSize)) / wanted))
}
