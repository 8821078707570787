package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/harness/internal/compare"
	"github.com/fwdbench/fwdbench/harness/internal/redact"
	"github.com/fwdbench/fwdbench/harness/internal/report"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/errs"
)

func exportCommand() *cobra.Command {
	var format string
	var redacted bool
	cmd := &cobra.Command{
		Use:   "export DIR...",
		Short: "Print the result rows of runs, one for each cell and metric",
		Example: "  fwdbench export runs/quick-20260511-093000\n" +
			"  fwdbench export runs/* --format csv > all.csv\n" +
			"  fwdbench export runs/before --format benchstat > before.txt",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if !slices.Contains([]string{"json", "csv", "benchstat"}, format) {
				return errs.Inputf("--format %s: use json or csv for rows, or benchstat for rounds", format)
			}
			runs, err := readRuns(dirs)
			if err != nil {
				return errs.Input(err)
			}
			if redacted {
				if runs, err = redact.Runs(runs...); err != nil {
					return errs.Input(err)
				}
			}
			if format == "benchstat" {
				return compare.Benchstat(cmd.OutOrStdout(), runs...)
			}
			all := rows.Of(runs[0])
			for _, run := range runs[1:] {
				all = append(all, rows.Of(run)...)
			}
			if format == "csv" {
				return report.CSV(cmd.OutOrStdout(), all)
			}
			return printRows(cmd.OutOrStdout(), all)
		},
	}
	cmd.Flags().StringVar(&format, "format", "json", "json, csv, or benchstat for a line for each round")
	cmd.Flags().Bool("json", false, "the same as --format json")
	cmd.Flags().BoolVar(&redacted, "redact", false, "leave out what the report does: hosts, directories, error texts and devices that were not measured")
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	return cmd
}

// printRows is printJSON a row at a time: the text of a large run is several times the run.
func printRows(w io.Writer, all []rows.Row) error {
	if len(all) == 0 {
		return printJSON(w, []rows.Row{})
	}
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetIndent("  ", "  ")
	enc.SetEscapeHTML(false)
	out, before := bufio.NewWriter(w), "["
	for i := range all {
		text.Reset()
		if err := enc.Encode(&all[i]); err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n  %s", before, bytes.TrimSpace(text.Bytes()))
		before = ","
	}
	fmt.Fprint(out, "\n]\n")
	return out.Flush()
}

func readRuns(dirs []string) ([]*result.Run, error) {
	runs, err := readEach(dirs)
	return once(runs), err
}

// readEach returns a run for each directory, and the same run for one that is named twice.
func readEach(dirs []string) ([]*result.Run, error) {
	// A large run is most of the heap and stays to the end. By default the heap would grow to twice
	// its size. This limit is soft: a run that needs more gets it, and is only slower to read.
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), 400<<20)) // or GOMEMLIMIT, if that is lower
	runs, infos := make([]*result.Run, len(dirs)), make([]os.FileInfo, len(dirs))
	for i, dir := range dirs {
		infos[i], _ = os.Stat(dir) // Read says it better
		if first := slices.IndexFunc(infos[:i], func(other os.FileInfo) bool { return os.SameFile(infos[i], other) }); first >= 0 {
			runs[i] = runs[first]
			continue
		}
		var err error
		if runs[i], err = rows.Read(dir); err != nil {
			return nil, err
		}
		warnOfDamage(dir, runs[i])
	}
	return runs, nil
}

func warnOfDamage(dir string, run *result.Run) {
	const most = 10
	path := filepath.Join(dir, result.TrialsFile)
	for _, d := range run.Damaged[:min(most, len(run.Damaged))] {
		fmt.Fprintf(stderr, "fwdbench: %s:%d: %s\n", path, d.Line, d.Reason)
	}
	if n := len(run.Damaged); n > 0 {
		fmt.Fprintf(stderr, "Damaged lines were left out (%d). To measure their trials again:\n  fwdbench run --resume --out %s\n", n, shellQuote(dir))
	}
}

// once keeps the rounds of a run that is named twice from counting double.
func once(runs []*result.Run) (distinct []*result.Run) {
	for _, run := range runs {
		if !slices.Contains(distinct, run) {
			distinct = append(distinct, run)
		}
	}
	return distinct
}
