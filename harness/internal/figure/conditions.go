package figure

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
)

func addConditions(traits map[Trait]string, f *Figure, cell result.Cell) {
	b, routes := f.Boot, f.TableSize()
	if f.FrameSize != nil && f.Routes != nil { // frames may have met only a sample that fits
		routes = *f.Routes
	}
	traits[Routes] = Count(routes, "route") + ", checksum " + ShortChecksum(f.table.Checksum)
	traits[Settings] = settings(&f.Run.Profile, f.Measure)
	traits[Topology] = b.Bed + " bed"
	if b.Driver == "veth" {
		traits[Topology] += " with veths"
	}
	if f.Measure == result.Throughput && cell.Cores == 0 && f.Cores != nil { // the profile left it to the device
		traits[ForwardingCores] = strconv.Itoa(*f.Cores)
	}
	if len(b.Ports) > 0 && b.Ports[0].RXQueues > 0 {
		traits[Queues] = strconv.Itoa(b.Ports[0].RXQueues)
	}
	if f.FrameSize != nil { // a lookup needs no tester
		if traits[Tester] = b.Tester.Host; b.Tester.Host == b.Host && b.Host != "" {
			traits[Tester] = "the router's own machine"
		}
		if len(b.TesterPorts) > 0 {
			traits[Tester] = Join(traits[Tester], b.TesterPorts[0].Driver)
		}
	}
	traits[Timestamps], traits[XDPMode] = f.Timestamps, f.XDPMode
}

// settings names the keys of a profile that change what a measurement means, and not only how precise it is.
func settings(p *result.Profile, measure string) string {
	switch t := p.Throughput; measure {
	case result.Latency:
		return English.Sprintf("%d probes a second", p.ProbeRate)
	case result.Lookup:
		return fmt.Sprintf("batches of %d", p.LookupBatch)
	case result.Throughput, result.LoadedLatency:
		s := fmt.Sprintf("trials of %v, width %v%%, partial loss %v%%, %d flows", time.Duration(t.Duration), t.Width, t.PartialLoss, t.Flows)
		if t.DurationSum != 0 { // else the run is from before RFC 9971, and is like none that came after
			s += fmt.Sprintf(", exceed ratio %v%% of %v, rest %v", t.ExceedRatio, time.Duration(t.DurationSum), time.Duration(t.Rest))
		}
		if measure == result.LoadedLatency && t.LatencyLeadIn != 0 {
			s += fmt.Sprintf(", lead-in %v", t.LeadIn())
		}
		return s
	case result.LossCurve:
		return fmt.Sprintf("trials of %v, %d flows", time.Duration(t.Duration), t.Flows)
	case result.Churn:
		return English.Sprintf("%s of the routes, %d updates a second", p.Churn.Share, p.Churn.Rate)
	}
	return ""
}

// Unverified reports whether nothing shows that the router held the table: it is
// somebody else's, and no frames told its routes from a default route.
func (f *Figure) Unverified() bool {
	return f.Path == profiles.External && f.CheckedAddresses == nil && f.TableSize() > 1
}

// partOfDevice are conditions that come with a device. They earn a warning, and do not forbid a ranking.
var partOfDevice = []Trait{Queues, ForwardingCores, XDPMode}

// sameLoad is the ratio within which two loads count as one. A share of PDR is never quite the same rate twice.
const sameLoad = 1.05

// Unlike says why two figures of one metric cannot be ranked, and what would let them be.
// It is empty if they can. They may differ in the traits that they are compared for.
func Unlike(a, b *Figure, comparedFor ...Trait) string {
	if why := unlikeInKind(a, b); why != "" {
		return why
	}
	for _, t := range Without(Conditions, partOfDevice...) {
		if t == Routes && a.Key([]Trait{Table, Family}) != b.Key([]Trait{Table, Family}) &&
			(slices.Contains(comparedFor, Table) || slices.Contains(comparedFor, Family)) {
			continue
		}
		if x, y := a.Trait(t), b.Trait(t); x != y && x != "" && y != "" {
			return fmt.Sprintf("they differ in %s (%s; %s): measure both alike", t.Words(), x, y)
		}
	}
	if why := unlikeInLayout(a, b); why != "" {
		return why
	}
	if a.Load != nil && b.Load != nil && !slices.Contains(comparedFor, LoadPercent) &&
		float64(max(*a.Load, *b.Load)) > sameLoad*float64(min(*a.Load, *b.Load)) {
		return fmt.Sprintf("they were under different loads (%s; %s): offer both the same with throughput.max_rate",
			Quantity(float64(*a.Load), "pps"), Quantity(float64(*b.Load), "pps"))
	}
	if a.Path != b.Path && a.Device == b.Device && a.Host == b.Host && !shareARun(a, b) {
		return fmt.Sprintf("they are two paths of one device from different runs: measure both in one, with --set 'paths=[%s,%s]'", a.Path, b.Path)
	}
	return ""
}

func unlikeInKind(a, b *Figure) string {
	switch {
	case a.Nature() != b.Nature():
		return fmt.Sprintf("one is %s and the other %s", a.Nature(), b.Nature())
	case a.Unit != b.Unit:
		return fmt.Sprintf("one is in %s and the other in %s", a.Unit, b.Unit)
	case a.Method != b.Method:
		return fmt.Sprintf("lookups by %s and by %s time different things", a.Method, b.Method)
	case !a.SameEntry(b.LookupRow):
		return "fib was timed through the whole BPF helper and the others bare: run again on Linux 6.5 or later, where they share one entry"
	case a.Unverified() || b.Unverified():
		return "nothing shows that the external router held the table: run again, with a table that a default route cannot stand in for"
	}
	return ""
}

func shareARun(a, b *Figure) bool {
	return slices.ContainsFunc(a.runs, func(r *result.Run) bool { return slices.Contains(b.runs, r) })
}
