package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload"
)

// size fills in the cores of each year, or says why it cannot.
func (a *Answer) size(rows []result.Row, d Demand) (err error) {
	var ws workloads
	for _, s := range d.shares() {
		w, err := chooseWorkload(rows, s, d)
		if err != nil {
			return err
		}
		ws = append(ws, w)
	}
	line := lineBits(ws[0].last())
	if d.Rate.LineShare > 0 && line == 0 {
		return errors.New("its ports have no real line rate to take a share of; give the rate in bits or frames")
	}
	a.workloads = ws
	basis := a.qualify(rows, d)
	inHardware := !ws.some(func(r result.Row) bool { return r.ForwardedBy != string(offload.Hardware) })
	if !inHardware && slices.ContainsFunc(ws, func(w workload) bool { return len(w.curve()) == 1 }) {
		err = errors.New("it is not known how many cores forwarded; set throughput.cores in the profile")
	}

	for i := range a.Years {
		y, frames := &a.Years[i], d.frames(i, line)
		need := frames / (1 - d.Headroom)
		y.Frames, y.BusyCores, y.RateFits = new(math.Round(frames)), ws.busyCores(need), ws.carry(need)
		if line > 0 && need*8*(d.FrameSize+wireOverhead) > line*(1+1e-9) {
			y.RateFits = No
			addOnce(&a.Extrapolations, fmt.Sprintf("The traffic and its headroom come to need more than one port of %sbit/s, which is all that was loaded.", si(line)))
		}
		switch {
		case inHardware && y.RateFits == Yes:
			y.Cores, y.ExactCores, y.Basis = new(0), new(0.0), basis
			if ws.some(belowItsLimit) {
				addOnce(&a.Notes, "The search ended at the generator's limit, not the device's, which may carry more.")
				if basis == Sized {
					y.Basis = Bound
				}
			}
		case inHardware:
			a.Reason = "the device was not shown to carry that rate, and cores cannot help it"
		case err == nil:
			a.sizeYear(y, need, basis)
		}
	}
	return err
}

func (a *Answer) sizeYear(y *Year, need float64, basis Basis) {
	cores, ok := a.workloads.coresFor(need)
	if !ok {
		a.Reason = "at the scaling that was measured, no number of cores carries that rate"
		return
	}
	at := a.workloads.at(cores)
	y.Cores, y.ExactCores, y.Basis = new(int(math.Ceil(cores))), &cores, basis
	y.AtMost, y.Extrapolated = at.atLeast, at.beyondCurve
	if at.atLeast {
		addOnce(&a.Notes, "The search did not end at saturated cores, but at the generator's limit, the line's or another. Fewer cores may do.")
		if basis == Sized {
			y.Basis = Bound
		}
	}
	if at.beyondCurve {
		addOnce(&a.Extrapolations, "More cores than were measured: each is taken to add what the last measured one did.")
	}
}

// carry says whether the router, as it was measured, forwards that many frames.
func (ws workloads) carry(rate float64) Verdict {
	best := ws.mixed(func(w workload) float64 {
		return *keepBest(w.pdrs, func(r result.Row) float64 { return -*r.Value })[0].Value
	})
	switch {
	case best >= rate*(1-1e-9):
		return Yes
	case ws.some(heldBack):
		return Unknown
	}
	return No
}

// heldBack reports whether the search ended at the generator's limit or the line's.
func heldBack(pdr result.Row) bool {
	return belowItsLimit(pdr) || fillsLine(pdr)
}

// belowItsLimit reports whether the generator gave out before router and line did.
func belowItsLimit(pdr result.Row) bool {
	return (pdr.AtLeast || pdr.Status != result.OK) && !fillsLine(pdr)
}

func fillsLine(pdr result.Row) bool { return pdr.LineRate != nil && *pdr.Value >= *pdr.LineRate*0.99 }

// lineBits is the speed of the ports, or zero if they have no real one.
func lineBits(r result.Row) float64 {
	return math.Round(orZero(r.LineRate)*8*float64(orZero(r.FrameSize)+wireOverhead)/1e6) * 1e6
}

// qualify notes how the searches differ from the demand, and returns the best
// basis that they allow.
func (a *Answer) qualify(rows []result.Row, d Demand) Basis {
	basis := Sized
	for _, w := range a.workloads {
		r := w.last()
		for _, pdr := range w.pdrs {
			addOnce(&a.Cells, pdr.Cell)
		}
		for _, pdr := range w.spoilt {
			addOnce(&a.Notes, fmt.Sprintf("Left out: %v.", whyUnusable(pdr)))
		}
		addOnce(&a.Notes, r.Caveat)
		if r.LineRate == nil {
			basis = Estimate
			addOnce(&a.Notes, fmt.Sprintf("The ports (%s) have no real line rate. A NIC's driver costs differently, so do not buy by these figures.", r.Driver))
		}
		if r.Destinations != "random" {
			addOnce(&a.Notes, fmt.Sprintf("The destinations were %q, which is kinder to caches than random ones.", r.Destinations))
		}
		if sizeDistance(r, d) > math.Log(1.1) {
			addOnce(&a.Extrapolations, fmt.Sprintf("An IPv%d frame is taken to cost what one of %d bytes did.", r.Family, orZero(r.FrameSize)))
		}
		if measured, wanted := total(installed(rows, r.Table)), d.routes(d.Years); measured < wanted {
			addOnce(&a.Extrapolations, english.Sprintf("A lookup among %.0f routes is taken to cost what one among %.0f did.", wanted, measured))
			if measured < d.Routes/2 {
				basis = Estimate
				addOnce(&a.Notes, "The measured table has under half of today's routes, and a lookup costs more in a larger one.")
			}
		}
	}
	return basis
}
