package compare

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/fwdbench/fwdbench/harness/internal/figure"
)

var explained = map[Test]string{
	Exact:  "Counts repeat, so one round is enough.",
	Paired: "Rounds took turns and are paired: a change is the median over rounds, with its 95% interval.",
	UTest:  "Rounds are not paired: p is that of a Mann-Whitney test, and a difference needs p < 0.05.",

	PairedMean: "Rounds took turns and are paired: a change of loss is the mean over rounds, with its 95% interval.",
	NewLoss:    "Any loss is worse than none in every round.",
}

// WriteText prints the comparison for a terminal.
func (c *Comparison) WriteText(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "old: %s\nnew: %s\n", c.Old, c.New)
	for _, d := range c.Differs {
		fmt.Fprintf(&b, "  %s\n", d)
	}
	fmt.Fprintf(&b, "Cells are paired by %s.\n", figure.List(c.PairedBy))
	for _, test := range []Test{Exact, Paired, UTest, PairedMean, NewLoss} {
		if slices.ContainsFunc(c.Pairs, func(p *Pair) bool { return p.Test == test }) {
			fmt.Fprintln(&b, explained[test])
		}
	}
	for _, warning := range c.Warnings {
		fmt.Fprintln(&b, warning)
	}
	c.writePairs(&b)
	writeAlone(&b, "old", c.OnlyOld)
	writeAlone(&b, "new", c.OnlyNew)
	fmt.Fprintf(&b, "\n%s\n", c.tally())
	_, err := io.WriteString(w, b.String())
	return err
}

func (c *Comparison) writePairs(w io.Writer) {
	var metrics, reasons []string
	for _, p := range c.Pairs {
		if !slices.Contains(metrics, p.Metric) {
			metrics = append(metrics, p.Metric)
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, metric := range metrics {
		fmt.Fprintf(table, "\n%s\told\tnew\tchange\tverdict\n", metric)
		for _, p := range c.Pairs {
			if p.Metric != metric {
				continue
			}
			verdict := string(p.Verdict)
			if p.Regression {
				verdict = "REGRESSION"
			}
			if p.Reason != "" {
				if !slices.Contains(reasons, p.Reason) {
					reasons = append(reasons, p.Reason)
				}
				verdict += fmt.Sprintf(" [%d]", slices.Index(reasons, p.Reason)+1)
			}
			fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n", sharedName(p.OldCell, p.NewCell), p.old.Text(), p.new.Text(), p.change(), verdict)
		}
	}
	table.Flush()
	for i, reason := range reasons {
		fmt.Fprintf(w, "[%d] %s\n", i+1, reason)
	}
}

// sharedName leaves out the parts of two cells' names that only say which side they are on.
func sharedName(a, b string) string {
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	if len(as) == len(bs) {
		for i := range as {
			if as[i] != bs[i] {
				bs[i] = "*"
			}
		}
		return strings.Join(bs, "/")
	}
	shared := 0
	for shared < min(len(as), len(bs)) && as[len(as)-1-shared] == bs[len(bs)-1-shared] {
		shared++
	}
	return cmp.Or(strings.Join(bs[len(bs)-shared:], "/"), b)
}

// change gives no figure whose sign the rounds leave open.
func (p *Pair) change() string {
	if p.Verdict == NotCompared {
		return "-"
	}
	signed := func(delta float64) string {
		if p.Percent == nil {
			s := figure.ScaleFor(p.Unit, delta)
			return s.Signed(delta) + s.Suffix()
		}
		return fmt.Sprintf("%+.2f%%", 100*delta/max(*p.Old, -*p.Old))
	}
	text := "~"
	if p.Verdict != NoDifference {
		text = signed(*p.Delta)
		if p.old.AtLeast || p.new.AtLeast {
			text += " or more"
		}
	}
	switch {
	case p.DeltaLow != nil:
		text += fmt.Sprintf(" (%s to %s)", signed(*p.DeltaLow), signed(*p.DeltaHigh))
	case p.P != nil:
		text += fmt.Sprintf(" (p=%.3f n=%d+%d)", *p.P, p.OldRounds, p.NewRounds)
	case p.Test == Exact && p.Verdict != NoDifference:
		text += fmt.Sprintf(" (%s)", figure.ScaleFor(p.Unit, 0).Signed(*p.Delta))
	}
	return text
}

func writeAlone(w io.Writer, side string, cells []string) {
	const listed = 5
	if len(cells) == 0 {
		return
	}
	fmt.Fprintf(w, "\nOnly on the %s side:\n  %s\n", side, strings.Join(cells[:min(len(cells), listed)], "\n  "))
	if len(cells) > listed {
		fmt.Fprintf(w, "  and %d more\n", len(cells)-listed)
	}
}

func (c *Comparison) tally() string {
	counts := map[Verdict]int{}
	for _, p := range c.Pairs {
		counts[p.Verdict]++
	}
	var parts []string
	for _, v := range []Verdict{Worse, Better, NoDifference, NotCompared} {
		if counts[v] > 0 {
			parts = append(parts, fmt.Sprintf("%s: %d", v, counts[v]))
		}
	}
	return figure.Join(append([]string{figure.Count(len(c.Pairs), "pair")}, parts...)...) + "."
}
