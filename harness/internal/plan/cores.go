package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
)

// size fills in a year, or says why it has no cores.
func (r *router) size(y *Year, d Demand) error {
	routes, line := orZero(y.Routes), lineBits(r.first)
	var whyNotFit error
	if !r.external() {
		y.TableFits, whyNotFit = r.tableFits(routes)
	}
	switch bits := y.need * 8 * (d.FrameSize + wireOverhead); {
	case y.TableFits == No:
		y.Reachable = No
		return whyNotFit
	case y.Frames == nil:
		return errors.New("its ports have no real line rate to take a share of; give the rate in bits or frames")
	case line > 0 && !atLeast(line, bits) && atLeast(2*line, bits) && d.Rate.LineShare == 0:
		return fmt.Errorf("with %s headroom that is %sbit/s, which takes both directions of a %sbit/s port, and searches go one way",
			percent(d.Headroom), si(bits), si(line))
	case line > 0 && !atLeast(line, bits):
		y.Reachable, y.RateFits = No, No
		return fmt.Errorf("with %s headroom that is %sbit/s, and the port carries %sbit/s", percent(d.Headroom), si(bits), si(line))
	}

	workloads, err := r.workloads(routes, d)
	if err != nil {
		return err
	}
	// The nearest workload answers. One further off is tried only to fill a gap.
	blank := *y
	for i, w := range workloads {
		tried := blank
		why := r.sizeBy(&tried, w, d)
		if i == 0 || tried.Reachable != Unknown {
			*y, err = tried, why
		}
		if tried.Reachable != Unknown || errors.As(why, new(contradiction)) {
			break
		}
	}
	if whyNotFit != nil && y.Reachable == Yes {
		*y = blank
		return whyNotFit
	}
	return err
}

func (r *router) sizeBy(y *Year, w workload, d Demand) (err error) {
	if y.curve, err = r.curveOf(w, d); err != nil {
		return err
	}
	exact, at, ok := y.curve.coresFor(y.need, lowerBound)
	if !ok {
		return r.whyShort(y)
	}
	y.Reachable, y.RateFits = Yes, Yes
	switch {
	case r.external():
		return errors.New("an external router's cores cannot be seen")
	case at.cores == 0 && !r.inHardware():
		return gap("it is not known how many cores forwarded")
	}
	y.Cores, y.ExactCores, y.Basis = new(int(math.Ceil(exact))), &exact, Sized
	if !r.inHardware() {
		y.AtMost = !at.tight || w.harder
		if at.cpu != nil {
			y.BusyCores = new(thousandths(y.need * *at.cpu / 1e9))
		}
	}
	switch {
	case lineBits(r.first) == 0:
		y.Basis = Estimate
	case y.AtMost || r.inHardware() && at.limited:
		y.Basis = Bound
	}
	return nil
}

// whyShort judges a year whose rate no measured number of cores is shown to carry.
func (r *router) whyShort(y *Year) error {
	c := y.curve
	best, most := c.best(), c[len(c)-1]
	needed := fmt.Sprintf("%spps are needed", si(y.need))
	if err := c.spoilt(); err != nil {
		return err
	}
	for _, p := range c {
		switch {
		case p.limited && p.value < y.need:
			return gap(fmt.Sprintf("%s, and the generator gave out at %spps%s", needed, si(p.value), p.on()))
		case p.limited || p.high >= y.need:
			return gap(fmt.Sprintf("%s, and the router's rate%s is only known to lie between %s and %spps", needed, best.on(), si(best.low), si(best.high)))
		}
	}
	forwards := fmt.Sprintf("%s, and it forwards %spps%s", needed, si(best.value), best.on())
	if !slices.ContainsFunc(best.searches, func(s search) bool { return !s.fillsLine() }) {
		return gap(forwards + ", but that filled the line with the frames that were measured")
	}
	if best.searches[0].routes > oversize*orZero(y.Routes) && !r.external() {
		return gap(english.Sprintf("%s, but that was with %.0f routes", forwards, best.searches[0].routes))
	}
	y.RateFits = No
	switch {
	case r.inHardware() || r.external():
	case most.cores == 0:
		return gap(forwards + " on cores that were not counted")
	case c.levelsOff():
		forwards += fmt.Sprintf(", with no more to gain from up to %d", most.cores)
	case most.cores >= r.spareCores(most.searches[0].Run.Profile.Throughput.Queues):
		forwards += ", and has no more cores to spare"
	default:
		y.Extrapolated = true
		return gap(fmt.Sprintf("%s; more than %s were not measured", forwards, figure.Count(most.cores, "core")))
	}
	y.Reachable = No
	return errors.New(forwards)
}

// spareCores is the most that a run can give the router, beside a generator with so many threads.
func (r *router) spareCores(senders int) int {
	boot := r.first.Boot
	switch {
	case boot.CPUs == 0:
		return math.MaxInt
	case boot.Bed != "ssh" && boot.Tester.CPUs > 0: // the generator runs there too
		return max(1, boot.CPUs-senders)
	}
	return boot.CPUs
}

// atLeast allows for rounding, as of IMIX's mean to a frame that can be sent.
func atLeast(have, need float64) bool { return have >= need*0.999 }

func thousandths(v float64) float64 { return math.Round(v*1000) / 1000 }
