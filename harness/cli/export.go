package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/harness/internal/report"
	"github.com/fwdbench/fwdbench/harness/result"
)

func exportCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "export DIR...",
		Short:   "Print the result rows of runs, one for each cell and metric",
		Example: "  fwdbench export runs/quick-20260511-093000\n  fwdbench export runs/* --format csv > all.csv",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if format != "json" && format != "csv" {
				return inputError{fmt.Errorf("--format %s: use json or csv", format)}
			}
			rows := []result.Row{}
			for _, dir := range dirs {
				run, err := result.Read(dir)
				if err != nil {
					return inputError{err}
				}
				rows = append(rows, run.Rows()...)
			}
			if format == "csv" {
				return report.CSV(cmd.OutOrStdout(), rows)
			}
			return printJSON(cmd.OutOrStdout(), rows)
		},
	}
	cmd.Flags().StringVar(&format, "format", "json", "json or csv")
	cmd.Flags().Bool("json", false, "the same as --format json")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	return cmd
}
