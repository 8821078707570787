package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/harness/internal/compare"
)

type compareFlags struct {
	old, new, metrics []string
	failAbove         string
	asJSON            bool
}

func compareCommand() *cobra.Command {
	var flags compareFlags
	cmd := &cobra.Command{
		Use:   "compare OLD [NEW]",
		Short: "Test whether two runs, or two boots of one run, differ",
		Long: "Compare pairs each cell of one side with its like on the other, and tests the difference\n" +
			"over rounds. With one run, --old and --new pick the sides, whose rounds are then paired.\n\n" +
			"It exits 1 for a regression beyond --fail-above, and 2 if nothing could be compared,\n" +
			"a cell is failed or invalid, or --fail-above could not judge every cell of the old side.",
		Example: "  fwdbench compare runs/before runs/after\n" +
			"  fwdbench compare runs/before runs/after --metric latency_p99 --fail-above 3%\n" +
			"  fwdbench compare runs/kernels --old kernel=6.1 --new kernel=6.12",
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			c, err := flags.compare(dirs, cmd.Flag("fail-above").Changed)
			if err != nil {
				return inputError{err}
			}
			if flags.asJSON {
				err = printJSON(cmd.OutOrStdout(), c)
			} else {
				err = c.WriteText(cmd.OutOrStdout())
			}
			switch {
			case err != nil: // not 1, which a script reads as a regression
				return inputError{err}
			case c.Regressions > 0:
				return fmt.Errorf("%d of %d pairs are worse by more than %g%%", c.Regressions, len(c.Pairs), *c.FailAbove)
			case c.Trouble != "":
				return inputError{errors.New(c.Trouble)}
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&flags.old, "old", nil, "keep on the old side the cells with `KEY=VALUE`, such as kernel=6.1; may be repeated")
	cmd.Flags().StringArrayVar(&flags.new, "new", nil, "the same `KEY=VALUE` for the new side")
	cmd.Flags().StringSliceVar(&flags.metrics, "metric", nil, "compare the metric `NAME` in place of each cell's main one; may be repeated")
	cmd.Flags().StringVar(&flags.failAbove, "fail-above", "", "exit 1 if a figure is shown to be worse by more than `PERCENT`, such as 3%")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print JSON")
	return cmd
}

func (f compareFlags) compare(dirs []string, gated bool) (*compare.Comparison, error) {
	opts := compare.Options{Metrics: f.metrics}
	if gated {
		limit, err := strconv.ParseFloat(strings.TrimSuffix(f.failAbove, "%"), 64)
		if err != nil || !(limit >= 0) || math.IsInf(limit, 0) {
			return nil, fmt.Errorf("--fail-above %q: give a percentage, such as 3%%", f.failAbove)
		}
		opts.FailAbove = &limit
	}
	if len(dirs) == 1 && (f.old == nil || f.new == nil) {
		return nil, errors.New("give two runs, or pick two sides of one, as in --old kernel=6.1 --new kernel=6.12")
	}
	runs, err := readRuns(dirs)
	if err != nil {
		return nil, err
	}
	return compare.Sides(
		compare.Side{Name: dirs[0], Run: runs[0], Pick: f.old},
		compare.Side{Name: dirs[len(dirs)-1], Run: runs[len(runs)-1], Pick: f.new}, opts)
}
