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

// Text prints the plan for a terminal.
func (p Plan) Text(w io.Writer) error {
	var b strings.Builder
	b.WriteString("Assumptions\n")
	writeParagraphs(&b, "", p.Assumptions...)
	for _, a := range p.Answers {
		a.write(&b)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (a Answer) write(b *strings.Builder) {
	fmt.Fprintf(b, "\n%s, %s path", a.Device, a.Path)
	if a.Kernel != "" {
		fmt.Fprintf(b, ", Linux %s, mitigations: %s", a.Kernel, strings.TrimPrefix(a.Mitigations, "mitigations="))
	}
	b.WriteString("\n")
	if slices.ContainsFunc(a.Years, func(y Year) bool { return y.Cores != nil || y.RateFits != Unknown || y.TableFits != Unknown }) {
		table := tabwriter.NewWriter(b, 0, 0, 2, ' ', tabwriter.AlignRight)
		fmt.Fprintln(table, "year\tframes/s\tcores\tbasis\tby CPU time\tcarried as measured\troutes\ttable fits\t")
		for _, y := range a.Years {
			fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t\n", y.Year, show(y.Frames, si), y.cores(), y.basis(),
				show(y.BusyCores, func(cores float64) string { return fmt.Sprintf("%.1f", cores) }), y.RateFits, show(y.Routes, si), y.TableFits)
		}
		table.Flush()
	}
	if a.Reason != "" {
		writeParagraphs(b, "No number of cores: ", a.Reason+".")
	}
	if year := a.TableOutgrownIn; year != nil && *year == 0 {
		writeParagraphs(b, "", "The table does not fit today.")
	} else if year != nil {
		writeParagraphs(b, "", fmt.Sprintf("The table stops fitting in year %d.", *year))
	}
	if c := a.MitigationCost; c != nil {
		doubt := map[bool]string{true: ", not shown to exceed the noise"}[c.WithinNoise]
		writeParagraphs(b, "", fmt.Sprintf("The mitigations that this boot switches off cost %.1f cores in year %d (%s%s).", c.Cores, len(a.Years)-1, c.Basis, doubt))
	}
	writeParagraphs(b, "Extrapolated: ", a.Extrapolations...)
	writeParagraphs(b, "", a.Notes...)
}

func (y Year) cores() string {
	switch {
	case y.Cores == nil:
		return absent
	case y.AtMost:
		return fmt.Sprint("at most ", *y.Cores)
	}
	return fmt.Sprint(*y.Cores)
}

func (y Year) basis() string {
	if y.Extrapolated {
		return string(y.Basis) + ", extrapolated"
	}
	return string(y.Basis)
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
