package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/harness/internal/compare"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/internal/errs"
)

type compareFlags struct {
	old, new, metrics []string
	failAbove         string
}

func compareCommand() *cobra.Command {
	var flags compareFlags
	cmd := &cobra.Command{
		Use:   "compare OLD [NEW] | OLD... -- NEW...",
		Short: "Test whether runs, or two boots of one run, differ",
		Long: "Compare pairs each cell of one side with its counterpart on the other, and tests the\n" +
			"difference over rounds. With one run, --old and --new pick the sides.\n" +
			"Their rounds are then paired. With several runs on each side it learns how much runs\n" +
			"vary, and can show smaller changes.\n\n" +
			"It exits 1 for a regression beyond --fail-above, and 2 if nothing could be compared,\n" +
			"a cell is failed or invalid, or --fail-above could not judge every cell of the old side.",
		Example: "  fwdbench compare runs/before runs/after\n" +
			"  fwdbench compare runs/before runs/after --metric latency_p99 --fail-above 3%\n" +
			"  fwdbench compare --fail-above 3% runs/before-* -- runs/after-*\n" +
			"  fwdbench compare runs/kernels --old kernel=6.1 --new kernel=6.12",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			c, err := flags.compare(dirs, cmd.ArgsLenAtDash(), cmd.Flag("fail-above").Changed)
			if err != nil {
				return errs.Input(err)
			}
			switch err := show(cmd, c, c.WriteText); {
			case err != nil: // not 1, which a script reads as a regression
				return errs.Input(err)
			case c.Regressions > 0:
				return fmt.Errorf("%d of %d pairs are worse by more than %g%%", c.Regressions, len(c.Pairs), *c.FailAbove)
			case c.RoundsNeeded > 0:
				return errs.Input(errors.New(c.Trouble + addRounds(dirs, c.RoundsNeeded)))
			case c.Trouble != "":
				return errs.Input(errors.New(c.Trouble))
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&flags.old, "old", nil, "keep on the old side the cells with `KEY=VALUE`, such as kernel=6.1; may be repeated")
	cmd.Flags().StringArrayVar(&flags.new, "new", nil, "the same `KEY=VALUE` for the new side")
	cmd.Flags().StringSliceVar(&flags.metrics, "metric", nil, "compare the metric `NAME` in place of each cell's headline ones; may be repeated")
	cmd.Flags().StringVar(&flags.failAbove, "fail-above", "", "exit 0 only if no figure can be worse by more than `PERCENT`, such as 3%")
	return withJSON(cmd)
}

func (f compareFlags) compare(dirs []string, dash int, gated bool) (*compare.Comparison, error) {
	olds, news, err := f.sides(dirs, dash)
	if err != nil {
		return nil, err
	}
	opts := compare.Options{Metrics: f.metrics}
	if gated {
		limit, err := strconv.ParseFloat(strings.TrimSuffix(f.failAbove, "%"), 64)
		if err != nil || !(limit >= 0) || math.IsInf(limit, 0) {
			return nil, fmt.Errorf("--fail-above %q: give a percentage, such as 3%%", f.failAbove)
		}
		opts.FailAbove = &limit
	}
	runs, err := readEach(slices.Concat(olds, news))
	if err != nil {
		return nil, err
	}
	return compare.Sides(
		compare.Side{Names: olds, Runs: once(runs[:len(olds)]), Pick: f.old},
		compare.Side{Names: news, Runs: once(runs[len(olds):]), Pick: f.new}, opts)
}

// sides splits the directories at the dash. Without one there are two, or one for both sides.
func (f compareFlags) sides(dirs []string, dash int) (olds, news []string, err error) {
	switch {
	case dash > 0 && dash < len(dirs):
		return dirs[:dash], dirs[dash:], nil
	case len(dirs) == 2:
		return dirs[:1], dirs[1:], nil
	case len(dirs) > 2:
		return nil, nil, errors.New("put -- between the old runs and the new ones, and the flags before it")
	case f.old == nil || f.new == nil:
		return nil, nil, errors.New("give two runs, or pick two sides of one, as in --old kernel=6.1 --new kernel=6.12")
	}
	return dirs, dirs, nil
}

// addRounds gives the commands that bring the runs to so many rounds.
func addRounds(dirs []string, rounds int) (commands string) {
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		if run, err := rows.Read(dir); err == nil && run.Profile.Rounds < rounds {
			commands += fmt.Sprintf("\n  fwdbench run --resume --out %s --set rounds=%d", shellQuote(dir), rounds)
		} else if err == nil && slices.ContainsFunc(rows.Of(run), func(r rows.Row) bool { return r.Value != nil && r.Rounds < rounds }) {
			commands += "\n  fwdbench run --resume --out " + shellQuote(dir) // it ended early
		}
	}
	return commands
}
