package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
)

// A router is all that the runs measured of one subject.
type router struct {
	Subject
	first    *figure.Figure // the first search, or without one the first figure
	searches []search
	holdings holdings
	dirs     map[*result.Run]string
}

// A search is the PDR of one cell in one run.
type search struct {
	*figure.Figure
	routes float64         // of both families, that the path forwarded by
	cpu    analysis.Sample // ns for a frame
}

func newRouter(figures []*figure.Figure, dirs map[*result.Run]string) *router {
	r := &router{Subject: subjectOf(figures[0]), first: figures[0], dirs: dirs}
	for _, f := range figures {
		switch f.Metric {
		case "pdr":
			held := holdingsOf(f)
			s := search{Figure: f, routes: tableSize(f)}
			if len(held) > 0 {
				s.routes = total(held[0].Routes)
			}
			r.searches, r.holdings = append(r.searches, s), append(r.holdings, held...)
			r.first = r.searches[0].Figure
		case "cpu_per_packet": // follows the PDR of its cell
			r.searches[len(r.searches)-1].cpu = f.Sample
		case "routes_offloaded":
			r.holdings = append(r.holdings, holdingsOf(f)...)
		}
	}
	return r
}

func (r *router) inHardware() bool { return r.Path == "switchdev" || r.Path == "flower" }
func (r *router) external() bool   { return r.Path == profiles.External }

// largest returns a figure of the largest table that was searched.
func (r *router) largest() *figure.Figure {
	if len(r.searches) == 0 {
		return r.first
	}
	return slices.MaxFunc(r.searches, func(a, b search) int { return cmp.Compare(tableSize(a.Figure), tableSize(b.Figure)) }).Figure
}

func (r *router) answer(d Demand) Answer {
	a := Answer{Subject: r.Subject, Extrapolations: []string{}, Notes: []string{}, Cells: []string{}}
	a.parameters = r.first.Boot.Asked.Parameters()
	refusal := r.refusal(d)
	if refusal == nil && d.Routes == 0 && !r.external() {
		if d.Routes = tableSize(r.largest()); r.largest().OfSample() {
			refusal = gap(english.Sprintf("only a sample of %.0f routes of %s was measured", d.Routes, r.largest().Table))
			d.Routes = 0
		}
	}

	line, needs := lineBits(r.first), ""
	for year := range d.Years + 1 {
		y := Year{Year: year, Basis: None, Reachable: Unknown, RateFits: Unknown, TableFits: Unknown}
		if frames := d.frames(year, line); frames > 0 {
			y.Frames, y.need = new(math.Round(frames)), frames/(1-d.Headroom)
		}
		if d.Routes > 0 {
			y.Routes = new(d.routes(year))
		}
		err := refusal
		if err == nil {
			err = r.size(&y, d)
		}
		if err != nil {
			y.Reason, a.Reason = err.Error(), cmp.Or(a.Reason, err.Error())
		}
		if errors.As(err, new(gap)) {
			a.NextRun, needs = r.nextRun(y, d)
		}
		a.Years = append(a.Years, y)
		a.describe(y.curve)
	}
	if needs != "" {
		a.Notes = slices.Insert(a.Notes, 0, needs)
	}
	if refusal == nil && !r.external() {
		r.describeTable(&a, d)
	}
	a.Summary = a.summarize(d)
	return a
}

// A gap is a reason for having no answer that another run can remove.
type gap string

func (g gap) Error() string { return string(g) }

// refusal says why no run of this router would answer.
func (r *router) refusal(d Demand) error {
	switch {
	case r.first.Emulated:
		return errors.New("the router was emulated, which says nothing about hardware")
	case r.unsupported():
		return fmt.Errorf("it is unsupported: %s", r.first.Reason)
	case r.external() && d.Routes > 0:
		return errors.New("an external router's table cannot be read; leave out --routes to judge it with the table that it had")
	}
	return nil
}

func (r *router) unsupported() bool {
	return r.first.Status == result.Unsupported && len(r.holdings) == 0 &&
		!slices.ContainsFunc(r.searches, func(s search) bool { return s.Status != result.Unsupported })
}

// lineBits is the speed of the ports, or zero if they have no real one.
func lineBits(f *figure.Figure) float64 {
	const size = 64
	return math.Round(f.Boot.LineRate(size)*8*(size+wireOverhead)/1e6) * 1e6
}

// describe notes what a curve rests on.
func (a *Answer) describe(c curve) {
	for _, p := range c {
		if p.spoilt != nil {
			addOnce(&a.Notes, fmt.Sprintf("Left out: %v.", p.spoilt))
		}
		for _, note := range p.notes {
			addOnce(&a.Notes, note)
		}
		for _, s := range p.searches {
			addOnce(&a.Cells, s.Cell)
			addOnce(&a.Notes, s.Caveat)
			if s.LineRate == nil {
				addOnce(&a.Notes, fmt.Sprintf("The ports (%s) have no real line rate. A NIC's driver costs differently, so do not buy by these figures.", s.Driver))
			}
			addOnce(&a.Notes, english.Sprintf("Measured with %d-byte IPv%d frames to %d %s destinations in %s.",
				orZero(s.FrameSize), s.Family, s.WorkingSet, s.Destinations, s.Table))
			if s.Family != p.searches[0].Family {
				addOnce(&a.Extrapolations, "The families were measured apart, and their times for a frame are added by their shares.")
			}
		}
	}
}
