package cli

import (
	"bufio"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/offload/routes"
)

func routesGenerateCommand() *cobra.Command {
	var (
		flags  tableFlags
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "generate [TABLE]",
		Short: "Print a synthetic table, or a sample of any table",
		Long:  "Generate prints a table as a sorted list of prefixes, by default\nsynthetic:full-view. The same seed gives the same table.\n\n" + tableHelp,
		Example: `  fwdbench routes generate synthetic:full-view:2M --seed 7 > 2M.txt
  fwdbench routes generate bview.20260511.0000.gz --family 6 --sample 1000`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			spec := "synthetic:full-view"
			if len(args) > 0 {
				spec = args[0]
			}
			table, err := flags.open(cmd, spec)
			if err != nil {
				return err
			}
			style := prefixListStyle{between: "\n", end: "\n"}
			if asJSON {
				style = prefixListStyle{start: "[\n  \"", between: "\",\n  \"", end: "\"\n]\n"}
			}
			return style.write(cmd.Context(), cmd.OutOrStdout(), table)
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

// prefixListStyle is the text around the prefixes of a table that is not empty.
type prefixListStyle struct{ start, between, end string }

// write streams, because a table is several times larger as text.
func (s prefixListStyle) write(ctx context.Context, out io.Writer, table *routes.Table) error {
	w := bufio.NewWriterSize(out, 64<<10)
	before := s.start
	for _, f := range tableFamilies {
		for p := range table.All(f) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if _, err := w.Write(p.AppendTo(append(w.AvailableBuffer(), before...))); err != nil {
				return err
			}
			before = s.between
		}
	}
	if _, err := w.WriteString(s.end); err != nil {
		return err
	}
	return w.Flush()
}
