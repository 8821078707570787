package cli

import (
	"bytes"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/harness/internal/report"
	"github.com/fwdbench/fwdbench/internal/atomicfile"
	"github.com/fwdbench/fwdbench/internal/errs"
)

func reportCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Merge runs into one HTML report that can be handed over",
		Long: "Report writes one file that loads nothing else and prints well: the answer, plots,\n" +
			"every figure, the evidence, the machines, and the profiles that repeat the runs.",
		Example: "  fwdbench report runs/*\n  fwdbench report runs/connectx runs/spectrum --out comparison.html",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if out == "" {
				return errs.Inputf("--out is empty; give it a path")
			}
			runs, err := readRuns(dirs)
			if err != nil {
				return errs.Input(err)
			}
			var page bytes.Buffer
			if err := report.HTML(&page, runs...); err != nil {
				return err
			}
			if out == "-" {
				_, err := page.WriteTo(cmd.OutOrStdout())
				return err
			}
			if err := atomicfile.Write(out, page.Bytes(), 0o644); err != nil {
				return errs.Input(err)
			}
			fmt.Fprintln(stderr, "Report:", out)
			return nil
		},
	}
	cmd.Flags().StringVar(&out, "out", "report.html", "the `FILE` to write, or - for stdout")
	return cmd
}
