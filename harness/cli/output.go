package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/internal/printable"
)

// stderr, like textOut, keeps a name in a message from controlling the terminal.
var stderr = printable.Writer(os.Stderr)

// textOut is stdout for what people read. Data for programs is escaped only on a terminal.
func textOut(cmd *cobra.Command) io.Writer { return printable.Writer(cmd.OutOrStdout()) }

// withJSON gives a command the flag that [show] heeds.
func withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("json", false, "print JSON")
	return cmd
}

// show prints a command's result: data if --json was given, and else what text writes.
func show(cmd *cobra.Command, data any, text func(io.Writer) error) error {
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		return printJSON(cmd.OutOrStdout(), data)
	}
	return text(textOut(cmd))
}

// eachHost writes a paragraph for each.
func eachHost[T interface{ print(io.Writer) }](hosts []T) func(io.Writer) error {
	return func(w io.Writer) error {
		for i, host := range hosts {
			if i > 0 {
				fmt.Fprintln(w)
			}
			host.print(w)
		}
		return nil
	}
}

func printJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}
