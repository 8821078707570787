package plan

import (
	"fmt"

	"github.com/fwdbench/fwdbench/harness/result"
)

// farthestYear is as far as the year is sought in which a table stops fitting.
const farthestYear = 50

// A holding is what a device made of one table, by family.
type holding struct {
	offered, held map[int]float64
	overflowed    bool
	cells         []string
}

func (a *Answer) fitTable(rows []result.Row, d Demand) {
	h, err := fullest(rows)
	if err != nil {
		addOnce(&a.Notes, fmt.Sprintf("Nothing is known of the room for routes: %v.", err))
		return
	}
	for _, cell := range h.cells {
		addOnce(&a.Cells, cell)
	}
	for year := max(farthestYear, d.Years); year >= 0; year-- {
		verdict := h.fits(d.routes(year))
		if verdict == No {
			a.TableOutgrownIn = &year
		}
		if year > d.Years {
			continue
		}
		switch a.Years[year].TableFits = verdict; {
		case verdict == Unknown && h.overflowed:
			addOnce(&a.Notes, "One family overflowed before the other, so in some years the table fits only if the two share their room.")
		case verdict == Unknown:
			addOnce(&a.Notes, english.Sprintf("It held all %.0f routes that it was given. To find its limit, measure capacity with a larger table.", total(h.held)))
		case verdict == No:
			addOnce(&a.Notes, english.Sprintf("It holds %.0f routes. Cores and rates assume that all fit.", total(h.held)))
		}
	}
	if len(h.held) == 1 {
		addOnce(&a.Extrapolations, "Room was measured for one family, and all routes are taken to be of that one.")
	}
}

// fits scales the measured table to that many routes.
func (h holding) fits(routes float64) Verdict {
	verdict := Yes
	for family, offered := range h.offered {
		if routes*offered > h.held[family]*total(h.offered) {
			verdict = Unknown
		}
	}
	if h.overflowed && routes > total(h.held) {
		return No
	}
	return verdict
}

// fullest returns a table that overflowed, or else the largest. Without a
// measurement of capacity, one that a search has forwarded by is known to fit.
func fullest(rows []result.Row) (best holding, err error) {
	for _, r := range rows {
		var h holding
		switch {
		case r.Metric == "routes_offloaded" && r.Value == nil:
			err = fmt.Errorf("%s is %s: %s", r.Cell, r.Status, r.Reason)
		case r.Metric == "routes_offloaded":
			h = capacityOf(rows, r.Table)
		case r.Metric == "pdr" && usable(r):
			h.held = installed(rows, r.Table)
			h.offered = h.held
		}
		if h.overflowed && !best.overflowed || h.overflowed == best.overflowed && total(h.offered) > total(best.offered) {
			best = h
		}
	}
	if total(best.offered) > 0 {
		return best, nil
	}
	if err == nil {
		err = fmt.Errorf("%s was not measured", result.Capacity)
	}
	return best, err
}

func capacityOf(rows []result.Row, table string) holding {
	h := holding{offered: map[int]float64{}, held: map[int]float64{}}
	for _, r := range rows {
		if r.Table != table || r.Value == nil {
			continue
		}
		switch r.Metric {
		case "routes_offloaded":
			h.held[r.Family], h.overflowed, h.cells = *r.Value, h.overflowed || !r.AtLeast, append(h.cells, r.Cell)
			h.offered[r.Family] += *r.Value
		case "routes_failed":
			h.offered[r.Family] += *r.Value
		}
	}
	return h
}
