package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/harness"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/profiles"
)

func profilesCommand() *cobra.Command {
	var asJSON, schema bool
	cmd := &cobra.Command{
		Use:   "profiles [NAME]",
		Short: "List the built-in profiles, or print one to start your own from",
		Long: "With --json and a NAME, which may then be a file, it checks that profile\n" +
			"and prints it with every default filled in.",
		Example:   "  fwdbench profiles\n  fwdbench profiles quick > mine.yaml\n  fwdbench profiles mine.yaml --json",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: profiles.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case schema && len(args) > 0:
				return errs.Inputf("--schema is the same for every profile; give no name")
			case schema:
				return printJSON(cmd.OutOrStdout(), harness.Loader(nil).JSONSchema())
			case len(args) == 0:
				return listProfiles(cmd.OutOrStdout(), asJSON)
			}
			return printProfile(cmd.OutOrStdout(), args[0], asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&schema, "schema", false, "print the JSON Schema of profiles, for editors")
	return cmd
}

func listProfiles(w io.Writer, asJSON bool) error {
	type entry struct {
		Name    string `json:"name"`
		Purpose string `json:"purpose"`
	}
	var entries []entry
	for _, name := range profiles.Names() {
		text, err := profiles.Source(name)
		if err != nil {
			return err
		}
		comment, _, _ := strings.Cut(string(text), "\n")
		entries = append(entries, entry{name, strings.TrimPrefix(comment, "# ")})
	}
	if asJSON {
		return printJSON(w, entries)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, e := range entries {
		fmt.Fprintf(table, "%s\t%s\n", e.Name, e.Purpose)
	}
	return table.Flush()
}

func printProfile(w io.Writer, name string, asJSON bool) error {
	if asJSON {
		p, err := harness.Loader(nil).Load(name)
		if err != nil {
			return errs.Input(err)
		}
		return printJSON(w, p)
	}
	text, err := profiles.Source(name)
	if err != nil {
		return errs.Input(err)
	}
	_, err = w.Write(text)
	return err
}
