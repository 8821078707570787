package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/fwdbench/fwdbench/harness"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/profiles"
)

func dryRun(w io.Writer, p *profiles.Profile, opts harness.Options, asJSON bool) error {
	preview, err := harness.DryRun(p, opts)
	if err != nil {
		return errs.Input(err)
	}
	if asJSON {
		return printJSON(w, preview)
	}
	if len(preview.Cells) == 0 {
		_, err = fmt.Fprintln(w, "Nothing is left to measure.")
		return err
	}
	for _, warning := range preview.Warnings {
		fmt.Fprintln(w, "Warning:", warning)
	}
	_, err = fmt.Fprintf(w, "Cells (%d):\n  %s\n\nChanges, all undone at the end:\n  %s\n\nTrials: %d\nReboots: %d\nTime: roughly %v\n",
		len(preview.Cells), strings.Join(preview.Cells, "\n  "), strings.Join(preview.Changes, "\n  "),
		preview.Trials, preview.Reboots, time.Duration(preview.Seconds)*time.Second)
	return err
}
