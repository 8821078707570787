package summary

import (
	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/profiles"
)

// A Row is a path of a device.
type Row struct {
	Device, Detail string // empty where they are those of the row above
	Path           string
	Cells          []*Cell // one for each column; nil where it was not measured
	Routes         string  // that fit
	Trapped        int     // of those, which the device leaves to the CPU
	ForwardedBy    string
	Notes          []int

	lead    *figure.Figure
	figures map[*Column]*figure.Figure
}

// routes prefers a measured capacity to the count that was read back before a trial.
func (r *Row) routes() string {
	f, held := r.lead, r.lead.Routes
	if c := r.figures[capacity]; c != nil {
		if !c.Usable() {
			return c.Text()
		}
		f, held = c, new(int(*c.Value))
	}
	switch {
	case f.Path == profiles.External && f.CheckedAddresses != nil:
		return figure.English.Sprintf("not read; %d addresses checked", *f.CheckedAddresses)
	case f.Path == profiles.External:
		return "not checked"
	case held == nil:
		return ""
	case f.OfSample():
		return figure.English.Sprintf("%d of a sample of %d", *held, f.TableSize())
	case *held >= f.TableSize():
		return figure.English.Sprintf("all %d", *held)
	}
	return figure.English.Sprintf("%d of %d", *held, f.TableSize())
}

func (r *Row) forwardedBy() (by string) {
	for _, c := range []*Column{latency, throughput} {
		if f := r.figures[c]; f != nil && f.Rounds > 0 {
			if by != "" && by != f.ForwardedBy {
				return "mixed"
			}
			by = f.ForwardedBy
		}
	}
	if by == "hardware" && r.lead.Emulated {
		return "emulated hardware"
	}
	return by
}
