package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// farthestYear is as far as the year is sought in which a table stops fitting.
const farthestYear = 50

// TableMemory is what the measured table nearest to the last year's took.
type TableMemory struct {
	Routes    int                `json:"routes"`
	Bytes     *int64             `json:"bytes"`     // of the host's memory
	Rules     *int               `json:"rules"`     // where the table was compiled
	Resources []result.Occupancy `json:"resources"` // of the device
}

// An install is what a path made of a table in one trial. Only its Routes are
// held: a trapped one has an entry in the device, but the CPU forwards by it.
type install struct {
	*result.Installed
	figure   *figure.Figure
	sampleOf float64 // the routes of the table that did not fit, if this stood in for one
}

type installs []install

func installsOf(f *figure.Figure) (all installs) {
	for _, t := range f.Trials {
		if t.Installed == nil {
			continue
		}
		h := install{Installed: t.Installed, figure: f}
		if t.Sample > 0 {
			h.sampleOf = tableSize(f)
		}
		all = append(all, h)
	}
	return all
}

// tableSize counts the routes of both families that the path was to hold.
func tableSize(f *figure.Figure) float64 { return float64(f.RouteTable.IPv4 + f.RouteTable.IPv6) }

func total(byFamily map[int]int) float64 {
	return float64(byFamily[4] + byFamily[6])
}

func (h install) offered(f int) float64 {
	return float64(h.Routes[f] + h.Trapped[f] + h.Failed[f] + h.Refused[f])
}

// fits scales the measured table to that many routes.
func (h install) fits(wanted float64) Verdict {
	held, offered := total(h.Routes), h.offered(4)+h.offered(6)
	switch {
	case held < offered && wanted > held, h.sampleOf > 0 && wanted >= h.sampleOf:
		return No
	case offered == 0, total(h.Trapped) > 0: // a smaller table may have its share of them
		return Unknown
	}
	for _, f := range []int{4, 6} {
		if wanted*h.offered(f) > float64(h.Routes[f])*offered {
			return Unknown
		}
	}
	return Yes
}

func (h install) String() string {
	if h.sampleOf > 0 {
		return figure.English.Sprintf("a table of %.0f routes did not fit", h.sampleOf)
	}
	text := figure.English.Sprintf("it holds %.0f routes", total(h.Routes))
	if trapped := total(h.Trapped); trapped > 0 {
		text += figure.English.Sprintf(", and traps %.0f more to the CPU", trapped)
	}
	return text
}

func (all installs) that(verdict Verdict, wanted float64) installs {
	return figure.Where(all, func(h install) bool { return h.fits(wanted) == verdict })
}

func byRoutes(a, b install) int { return cmp.Compare(total(a.Routes), total(b.Routes)) }

// tableFits goes by every trial of every run, and says why unless the table fits.
func (r *router) tableFits(wanted float64) (Verdict, error) {
	yes, no := r.installs.that(Yes, wanted), r.installs.that(No, wanted)
	switch {
	case len(r.installs) == 0:
		return Unknown, gap("no table was installed")
	case len(yes) > 0 && len(no) > 0:
		return Unknown, gap(figure.English.Sprintf("the trials disagree on whether %.0f routes fit: they did in %s, and in %s %v",
			wanted, r.dirs[yes[0].figure.Run], r.dirs[no[0].figure.Run], no[0]))
	case len(no) > 0:
		// A count of what fitted says more than a sample that stood in.
		least := slices.MinFunc(no, func(a, b install) int { return cmp.Or(cmp.Compare(a.sampleOf, b.sampleOf), byRoutes(a, b)) })
		return No, errors.New("the table does not fit: " + least.String())
	case len(yes) > 0, !r.inHardware() && len(r.installs.that(Yes, wanted/rounding)) > 0: // memory has no sharp limit
		return Yes, nil
	}
	return Unknown, gap(figure.English.Sprintf("it is not known to hold %.0f routes", wanted))
}

func (r *router) describeTable(a *Answer, d Demand) {
	if len(r.installs) == 0 {
		return
	}
	for year := max(farthestYear, d.Years); year >= 0; year-- {
		if verdict, _ := r.tableFits(d.routes(year)); verdict == No {
			a.TableOutgrownIn = &year
		}
	}
	h := slices.MaxFunc(r.installs, byRoutes)
	if enough := r.installs.that(Yes, d.routes(d.Years)/rounding); len(enough) > 0 {
		h = slices.MinFunc(enough, byRoutes)
	}
	a.Cells.Add(h.figure.Cell)
	if h.offered(4) == 0 || h.offered(6) == 0 {
		a.Extrapolations.Add("The table was measured with one family, and all routes are taken to be of that one.")
	}
	a.TableMemory = &TableMemory{Routes: int(total(h.Routes) + total(h.Trapped)), Resources: append([]result.Occupancy{}, h.Resources...)}
	if h.Bytes > 0 {
		a.TableMemory.Bytes = &h.Bytes
	}
	if h.Entries > 0 {
		a.TableMemory.Rules = &h.Entries
	}
}

func (m TableMemory) String() string {
	var takes []string
	if m.Bytes != nil {
		takes = append(takes, fmt.Sprintf("at least %s of the host's memory", binary(*m.Bytes)))
	}
	if m.Rules != nil {
		takes = append(takes, figure.Count(*m.Rules, "rule"))
	}
	for _, o := range m.Resources {
		takes = append(takes, figure.English.Sprintf("%d of the %d entries of %s", o.After-o.Before, o.Size, o.Resource))
	}
	if takes == nil {
		return "These runs did not record the table's memory."
	}
	return fmt.Sprintf("A table of %s takes %s.", figure.Count(m.Routes, "route"), figure.List(takes))
}
