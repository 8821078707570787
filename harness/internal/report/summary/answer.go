package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/analysis"
	"github.com/fwdbench/fwdbench/harness/internal/figure"
	"github.com/fwdbench/fwdbench/harness/result"
)

// answer ranks measured figures alone, and those of the first family: the table has the rest.
func (s *Summary) answer(figures []*figure.Figure) []string {
	var sentences []string
	if len(s.Bands) > 0 && s.Bands[0].Nature == figure.Measured {
		for _, c := range s.Columns {
			sentences = append(sentences, s.verdict(s.Bands[0], c))
		}
		sentences = append(sentences, s.proof(), tableCost(s.Bands[0], figures))
	}
	sentences = append(sentences, losses(figures), s.overflow(), mitigationCost(figures), emulation(figures), gaps(figures))
	return slices.DeleteFunc(sentences, func(s string) bool { return s == "" })
}

// names lists the paths of the rows that keep accepts, each once.
func (s *Summary) names(keep func(*Row) bool) (names []string) {
	for _, band := range s.Bands {
		for _, row := range band.Rows {
			if name := row.Path + " on " + row.lead.Device; keep(row) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (s *Summary) proof() string {
	if proven := s.names(func(r *Row) bool { return r.ForwardedBy == "hardware" && r.lead.Usable() }); proven != nil {
		return fmt.Sprintf("The counters prove that hardware forwarded for %s.", figure.List(proven))
	}
	return ""
}

// losses names the paths that lost too many frames, whichever workload the table shows.
func losses(figures []*figure.Figure) string {
	lossy := figure.Where(figures, func(f *figure.Figure) bool { return f.Status == result.Lossy })
	if lossy == nil {
		return ""
	}
	name, listed := namer(lossy), 3
	var said []string
	for _, path := range figure.Group(lossy, name) {
		said = append(said, fmt.Sprintf("By %s, %s.", name(path[0]), path[0].Reason))
	}
	if len(said) > listed {
		said = append(said[:listed], "Other paths lose frames too.")
	}
	return strings.Join(said, " ")
}

func (s *Summary) overflow() string {
	full := s.names(func(r *Row) bool {
		f := r.figures[capacity]
		return f != nil && f.Rankable() && !f.Emulated && int(*f.Value) < f.TableSize()
	})
	if full == nil {
		return ""
	}
	return fmt.Sprintf("The table does not fit %s.", figure.List(full))
}

// tableCost says what the band's table adds to a frame on the kernel path, where the rounds show it.
func tableCost(b *Band, figures []*figure.Figure) string {
	kernels := figure.Where(b.column(latency), func(f *figure.Figure) bool { return f.Path == "kernel" })
	if len(kernels) != 1 {
		return ""
	}
	for _, f := range figures {
		if f.Metric == "table_cost" && f.Run == kernels[0].Run && f.Cell == kernels[0].Cell && f.Verdict == string(analysis.Worse) {
			return fmt.Sprintf("A table of %s adds %s to each frame on the kernel path, against the smallest that was measured.",
				figure.Count(f.TableSize(), "route"), f.Text())
		}
	}
	return ""
}

// mitigationCost gives the greatest cost to a frame, among figures of the best nature that has one.
func mitigationCost(figures []*figure.Figure) string {
	costs := figure.Where(figures, func(f *figure.Figure) bool {
		return f.Metric == "mitigation_cost" && f.Measure == result.Latency && f.Rankable() &&
			f.Verdict == string(analysis.Better) && (f.Sample.Metric.Exact || f.Nature() == figure.Measured)
	})
	if costs == nil {
		return ""
	}
	f := slices.MaxFunc(costs, func(a, b *figure.Figure) int {
		return cmp.Or(cmp.Compare(b.Nature(), a.Nature()), cmp.Compare(*a.Value, *b.Value))
	})
	where := f.Device
	if f.Emulated {
		where = "an emulated " + f.CPU
	}
	return fmt.Sprintf("The default CPU mitigations cost a frame up to %s more than %s, on %s (%s).",
		f.Text(), f.Mitigations, where, f.Label(figure.Kernel, figure.Path, figure.Family))
}

func emulation(figures []*figure.Figure) string {
	switch emulated := figure.Where(figures, func(f *figure.Figure) bool { return f.Emulated }); len(emulated) {
	case 0:
		return ""
	case len(figures):
		return "Every figure here comes from an emulated guest. They show the method at work, and rank no hardware."
	}
	return "Figures from emulated guests stand apart on a shaded ground, and are never ranked against measured ones."
}

// gaps counts the cells that gave no full figure.
func gaps(figures []*figure.Figure) string {
	cells := figure.Where(figures, func(f *figure.Figure) bool { return f.Main })
	var counts []string
	for _, alike := range figure.Group(cells, func(f *figure.Figure) result.Status { return f.Status }) {
		if status := alike[0].Status; status != result.OK {
			counts = append(counts, figure.English.Sprintf("%d %s", len(alike), status))
		}
	}
	if counts == nil {
		return ""
	}
	return fmt.Sprintf("Of %s in all, the report marks %s, each with its reason.", figure.Count(len(cells), "measurement"), figure.List(counts))
}
