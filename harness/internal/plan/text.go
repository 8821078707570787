package plan

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const (
	textWidth = 100
	absent    = "-"
)

var english = message.NewPrinter(language.English)

// Text prints the plan for a terminal, with its answer on the first line.
func (p Plan) Text(w io.Writer) error {
	var b strings.Builder
	b.WriteString(p.Summary + "\n")
	for _, a := range p.Answers {
		a.write(&b)
	}
	b.WriteString("\nAssumptions\n")
	writeParagraphs(&b, "", p.Assumptions...)
	_, err := io.WriteString(w, b.String())
	return err
}

func (a Answer) write(b *strings.Builder) {
	fmt.Fprintf(b, "\n%s, %s path", a.Device, a.Path)
	if a.Kernel != "" {
		fmt.Fprintf(b, ", Linux %s, mitigations: %s", a.Kernel, strings.TrimPrefix(a.Mitigations, "mitigations="))
	}
	b.WriteString("\n")
	if slices.ContainsFunc(a.Years, func(y Year) bool { return y.Reachable != Unknown || y.TableFits != Unknown }) {
		table := tabwriter.NewWriter(b, 0, 0, 2, ' ', tabwriter.AlignRight)
		fmt.Fprintln(table, "year\tframes/s\troutes\ttable fits\tcores\tbasis\t")
		for _, y := range a.Years {
			fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t\n", y.Year, show(y.Frames, si), show(y.Routes, si), y.TableFits, y.cores(), y.Basis)
		}
		table.Flush()
	}
	for i, y := range a.Years {
		if y.Reason == "" || i > 0 && a.Years[i-1].Reason != "" && a.Years[i-1].Reachable == y.Reachable {
			continue
		}
		label := map[Verdict]string{Yes: "No number of cores", No: "Not reachable", Unknown: "No answer"}[y.Reachable]
		if i > 0 {
			label += fmt.Sprint(" in year ", i)
		}
		writeParagraphs(b, label+": ", strings.TrimSuffix(y.Reason, ".")+".")
	}
	if a.NextRun != "" {
		writeParagraphs(b, "", "This run measures what is missing:")
		fmt.Fprintf(b, "      %s\n", a.NextRun)
	}
	if year := orZero(a.TableOutgrownIn); year > 0 {
		writeParagraphs(b, "", fmt.Sprintf("The table stops fitting in year %d.", year))
	}
	if a.TableMemory != nil {
		writeParagraphs(b, "", a.TableMemory.String())
	}
	if c := a.MitigationCost; c != nil && c.WithinNoise {
		writeParagraphs(b, "", "The mitigations that this boot switches off are not shown to cost any cores.")
	} else if c != nil {
		writeParagraphs(b, "", fmt.Sprintf("The mitigations that this boot switches off cost %.1f cores in year %d (%s).", c.Cores, len(a.Years)-1, c.Basis))
	}
	writeParagraphs(b, "", slices.Concat(a.Notes, a.Extrapolations)...)
}

func (y Year) cores() string {
	switch {
	case y.Reachable == No:
		return "not reachable"
	case y.Reachable == Unknown:
		return "no answer"
	case y.Cores == nil:
		return "as it was set up"
	case *y.Cores == 0:
		return "in hardware"
	case y.AtMost:
		return fmt.Sprint("at most ", *y.Cores)
	}
	return fmt.Sprint(*y.Cores)
}

func percent(share float64) string { return fmt.Sprintf("%.4g%%", 100*share) }

func binary(bytes int64) string {
	if bytes < 10<<20 {
		return english.Sprintf("%d KiB", bytes>>10)
	}
	return english.Sprintf("%d MiB", bytes>>20)
}

func show(value *float64, format func(float64) string) string {
	if value == nil {
		return absent
	}
	return format(*value)
}

// si gives three digits and a prefix, as in 13.4M.
func si(value float64) string {
	prefixes := []string{"", "k", "M", "G", "T"}
	for ; value >= 999.5 && len(prefixes) > 1; prefixes = prefixes[1:] {
		value /= 1000
	}
	return fmt.Sprintf("%.3g%s", value, prefixes[0])
}

func writeParagraphs(b *strings.Builder, label string, texts ...string) {
	for _, text := range texts {
		line := "  -"
		for word := range strings.FieldsSeq(label + text) {
			if len(line)+1+len(word) > textWidth {
				b.WriteString(line + "\n")
				line = "   "
			}
			line += " " + word
		}
		b.WriteString(line + "\n")
	}
}
