// Package plan turns result rows and a demand into a capacity answer: the cores
// that each path needs, how long the table fits, and what mitigations cost.
package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fwdbench/fwdbench/harness/result"
)

// A Plan answers one demand for each path and boot that was measured.
type Plan struct {
	Demand      Demand   `json:"demand"`
	Assumptions []string `json:"assumptions"`
	Answers     []Answer `json:"answers"`
}

// A Subject is one path on one boot of one device.
type Subject struct {
	Device      string `json:"device"`
	Host        string `json:"host"`
	Bed         string `json:"bed"`
	Driver      string `json:"driver"`
	Kernel      string `json:"kernel"`
	CPU         string `json:"cpu"`
	Mitigations string `json:"mitigations"`
	Path        string `json:"path"`
}

// A Basis says how far a number of cores may be trusted.
type Basis string

// The bases, from the firmest down.
const (
	Sized    Basis = "sized"    // from a real NIC, with its cores saturated
	Bound    Basis = "bound"    // from a real NIC that was not driven to its limit: no more are needed
	Estimate Basis = "estimate" // from a virtual NIC, or a much smaller table
	None     Basis = "none"
)

// An Answer is the plan for one subject.
type Answer struct {
	Subject
	Reason string `json:"reason"` // why there are no cores, if so
	Years  []Year `json:"years"`  // from 0, which is today

	// TableOutgrownIn is the first year in which the table is known not to fit,
	// which may lie beyond the plan.
	TableOutgrownIn *int            `json:"table_outgrown_in"`
	MitigationCost  *MitigationCost `json:"mitigation_cost"` // on a boot that switches some off

	Extrapolations []string `json:"extrapolations"`
	Notes          []string `json:"notes"`
	Cells          []string `json:"cells"` // that the figures come from

	workloads workloads
}

// A Year is what one year needs. A number is nil where nothing is known.
type Year struct {
	Year   int      `json:"year"`
	Frames *float64 `json:"pps"` // without the headroom
	Routes *float64 `json:"routes"`

	Cores        *int     `json:"cores"`
	ExactCores   *float64 `json:"exact_cores"` // before rounding up
	Basis        Basis    `json:"basis"`
	AtMost       bool     `json:"at_most"`      // the measured cores were not saturated
	Extrapolated bool     `json:"extrapolated"` // to more cores than were measured
	BusyCores    *float64 `json:"busy_cores"`   // by the CPU time of a frame alone, with the headroom

	RateFits  Verdict `json:"rate_fits"` // the router as it was measured
	TableFits Verdict `json:"table_fits"`
}

// A Verdict says whether something fits.
type Verdict string

// The verdicts.
const (
	Yes     Verdict = "yes"
	No      Verdict = "no"
	Unknown Verdict = "unknown"
)

// Make plans from the rows of any number of runs.
func Make(rows []result.Row, d Demand) (Plan, error) {
	p := Plan{Demand: d, Assumptions: d.assumptions()}
	bySubject := map[Subject][]result.Row{}
	for _, row := range rows {
		if row.Measure != result.Throughput && row.Measure != result.Capacity {
			continue
		}
		s := Subject{row.Device, row.Host, row.Bed, row.Driver, row.Kernel, row.CPU, row.Mitigations, row.Path}
		if bySubject[s] == nil {
			p.Answers = append(p.Answers, Answer{Subject: s, Extrapolations: []string{}, Notes: []string{}, Cells: []string{}})
		}
		bySubject[s] = append(bySubject[s], row)
	}
	if len(p.Answers) == 0 {
		return p, errors.New("these runs measured neither throughput nor capacity; 'fwdbench run throughput' makes one that does")
	}
	for i := range p.Answers {
		a := &p.Answers[i]
		a.fill(newest(tellTablesApart(bySubject[a.Subject])), d)
	}
	for i := range p.Answers {
		p.Answers[i].costMitigations(p.Answers)
	}
	return p, nil
}

func (a *Answer) fill(rows []result.Row, d Demand) {
	for year := range d.Years + 1 {
		y := Year{Year: year, Basis: None, RateFits: Unknown, TableFits: Unknown}
		if d.Rate.LineShare == 0 {
			y.Frames = new(math.Round(d.frames(year, 0)))
		}
		if d.Routes > 0 {
			y.Routes = new(d.routes(year))
		}
		a.Years = append(a.Years, y)
	}
	if slices.ContainsFunc(rows, func(r result.Row) bool { return r.Emulated }) {
		a.Reason = "the router was emulated, which says nothing about hardware"
		return
	}
	if err := a.size(rows, d); err != nil {
		a.Reason = err.Error()
	}
	if d.Routes > 0 {
		a.fitTable(rows, d)
	}
}

func (d Demand) assumptions() []string {
	all := []string{
		fmt.Sprintf("Frames have %.0f bytes on average, and %s of them are IPv6. The rate is that of all directions together; "+
			"in bits it includes %d bytes of preamble and gap for each frame.", d.FrameSize, percent(d.IPv6Share), wireOverhead),
		fmt.Sprintf("Traffic grows by %s a year, compounded. Year 0 is today.", percent(d.TrafficGrowth)),
		fmt.Sprintf("A router carries its partial-drop rate (PDR), of which %s stays unused as headroom.", percent(d.Headroom)),
		"Traffic spreads evenly over the cores, which do nothing but forward: no filters, no routing daemon.",
	}
	if d.Routes > 0 {
		all = append(all, fmt.Sprintf("The table grows by %s a year, gets no headroom, and has the measured one's mix of families and lengths.", percent(d.RouteGrowth)))
	}
	return all
}

func percent(share float64) string { return fmt.Sprintf("%.4g%%", 100*share) }

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func addOnce(list *[]string, text string) {
	if text != "" && !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}
