package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
)

// summarize speaks of one path that carries the demand for longest, if any does.
func (p Plan) summarize() string {
	a := slices.MinFunc(p.Answers, func(a, b Answer) int {
		return cmp.Or(b.yearsCarried()-a.yearsCarried(), slices.Compare(a.cost(), b.cost()))
	})
	if len(p.Answers) == 1 || a.yearsCarried() > 0 {
		return a.Summary
	}
	open := slices.DeleteFunc(slices.Clone(p.Answers), func(a Answer) bool { return a.Years[0].Reachable == No || a.NextRun == "" })
	judged := slices.DeleteFunc(slices.Clone(p.Answers), func(a Answer) bool { return a.Years[0].Reachable != No })
	switch {
	case len(judged) == 0:
		return fmt.Sprintf("These runs give no answer for %s on any of their %d paths.", p.Demand, len(p.Answers))
	case len(open) > 0:
		return fmt.Sprintf("%s is not reachable on %s, and these runs give no answer for the rest.", p.Demand, figure.Count(len(judged), "path"))
	case len(judged) == 1:
		return judged[0].Summary
	}
	return fmt.Sprintf("%s is not reachable on any of the %d paths that could be judged.", p.Demand, len(judged))
}

func (a Answer) yearsCarried() int {
	if i := slices.IndexFunc(a.Years, func(y Year) bool { return y.Reachable != Yes }); i >= 0 {
		return i
	}
	return len(a.Years)
}

// cost orders the answers by their last year that is carried: real NICs first,
// then default mitigations, then the fewest cores.
func (a Answer) cost() []int {
	y := a.Years[max(a.yearsCarried()-1, 0)]
	return []int{slices.Index([]Basis{Estimate, None}, y.Basis), min(len(a.parameters), 1), orZero(y.Cores)}
}

func (a Answer) summarize(d Demand) string {
	name := fmt.Sprintf("the %s path of %s", a.Path, a.Device)
	if a.parameters != "" {
		name += " (" + a.parameters + ")"
	}
	today, carried := a.Years[0], a.yearsCarried()
	switch {
	case today.Reachable == No:
		return fmt.Sprintf("%s is not reachable on %s: %s.", d, name, today.Reason)
	case carried == 0:
		return fmt.Sprintf("These runs give no answer for %s on %s: %s.", d, name, strings.TrimSuffix(today.Reason, "."))
	}
	text := fmt.Sprintf("%s is carried by %s%s with %s headroom", d, name, today.on(), percent(d.Headroom))
	if last := a.Years[carried-1]; carried > 1 {
		text += fmt.Sprintf(" today, and%s in year %d", cmp.Or(last.on(), " still"), last.Year)
	}
	if today.Basis == Estimate {
		text += ", on virtual ports that say nothing of a NIC"
	}
	switch {
	case carried == len(a.Years):
		return text + "."
	case a.Years[carried].Reachable == No:
		return fmt.Sprintf("%s; in year %d it is not reachable.", text, carried)
	}
	return fmt.Sprintf("%s; these runs give no answer for year %d.", text, carried)
}

func (y Year) on() string {
	switch {
	case y.Cores == nil:
		return ""
	case *y.Cores == 0:
		return " in hardware"
	case y.AtMost && *y.Cores > 1:
		return " on at most " + figure.Count(*y.Cores, "core")
	}
	return " on " + figure.Count(*y.Cores, "core")
}

// String is today's demand, as the subject of a sentence.
func (d Demand) String() string {
	rate := percent(d.Rate.LineShare) + " of the line"
	if d.Rate.Bits > 0 {
		rate = si(d.Rate.Bits) + "bit/s"
	} else if d.Rate.Frames > 0 {
		rate = si(d.Rate.Frames) + "pps"
	}
	text := fmt.Sprintf("%s of %.0f-byte frames", rate, d.FrameSize)
	if d.Routes > 0 {
		text += " over " + figure.Count(int(d.Routes), "route")
	}
	return text
}

func (d Demand) assumptions() []string {
	table := "Without --routes, the table is the largest that each path was searched with."
	if d.Routes > 0 {
		table = fmt.Sprintf("The table grows by %s a year, gets no headroom, and has the measured one's mix of families and lengths.", percent(d.RouteGrowth))
	}
	return []string{
		fmt.Sprintf("A router carries the lower end of the 95%% interval of its partial-drop rate (PDR), of which %s stays unused as headroom.", percent(d.Headroom)),
		fmt.Sprintf("Frames have %.0f bytes on average, and %s of them are IPv6. The rate is that of all directions together; "+
			"in bits it includes %d bytes of preamble and gap for each frame.", d.FrameSize, percent(d.IPv6Share), wireOverhead),
		fmt.Sprintf("Traffic grows by %s a year, compounded. Year 0 is today.", percent(d.TrafficGrowth)),
		"Traffic spreads evenly over the cores, which do nothing but forward: no filters, no routing daemon.",
		table,
	}
}
