package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/offload/routes"
)

func routesStatCommand() *cobra.Command {
	var (
		seed   uint64
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "stat FILE",
		Short: "Say what a table holds and how it was read",
		Long:  "Stat prints a table's format, its distinct prefixes by length, what was merged,\nand what loading will leave out.\n\n" + tableHelp,
		Example: `  fwdbench routes stat bview.20260511.0000.gz
  ip route | fwdbench routes stat - --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			table, stats, err := openRouteTable(cmd.Context(), args[0], seed)
			if err != nil {
				return err
			}
			summary := summariseTable(table, stats)
			if asJSON {
				return printJSON(cmd.OutOrStdout(), summary)
			}
			return summary.print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().Uint64Var(&seed, "seed", 1, "seed of a synthetic table")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

type tableSummary struct {
	IPv4 int `json:"ipv4"`
	IPv6 int `json:"ipv6"`
	routes.Stats
	LeftOut     []routes.LeftOut `json:"left_out"`
	Checksum    string           `json:"checksum"`
	IPv4Lengths []lengthCount    `json:"ipv4_lengths"`
	IPv6Lengths []lengthCount    `json:"ipv6_lengths"`
}

type lengthCount struct {
	Length int `json:"length"`
	Routes int `json:"routes"`
}

func summariseTable(table *routes.Table, stats routes.Stats) tableSummary {
	_, leftOut := table.Routable()
	return tableSummary{
		IPv4:        table.Len(routes.IPv4),
		IPv6:        table.Len(routes.IPv6),
		Stats:       stats,
		LeftOut:     leftOut,
		Checksum:    table.Checksum(),
		IPv4Lengths: countLengths(table, routes.IPv4),
		IPv6Lengths: countLengths(table, routes.IPv6),
	}
}

func countLengths(table *routes.Table, f routes.Family) []lengthCount {
	var byLength [128 + 1]int
	for p := range table.All(f) {
		byLength[p.Bits()]++
	}
	counts := []lengthCount{}
	for length, n := range byLength {
		if n > 0 {
			counts = append(counts, lengthCount{length, n})
		}
	}
	return counts
}

func (s tableSummary) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "format\t%s\n", strings.TrimSuffix(s.Format+", "+s.Compression, ", "))
	fmt.Fprintf(w, "routes\t%d IPv4, %d IPv6\n", s.IPv4, s.IPv6)
	if s.Duplicates > 0 {
		fmt.Fprintf(w, "merged\t%d of %d entries, which repeat a prefix\n", s.Duplicates, s.Entries)
	}
	if s.HostBits > 0 {
		fmt.Fprintf(w, "masked\t%d of %d entries, which had host bits set\n", s.HostBits, s.Entries)
	}
	printLeftOut(w, s.LeftOut)
	for _, note := range s.Notes {
		fmt.Fprintf(w, "note\t%s\n", note)
	}
	fmt.Fprintf(w, "checksum\t%s\n", s.Checksum)
	printLengths(w, routes.IPv4, s.IPv4Lengths, s.IPv4)
	printLengths(w, routes.IPv6, s.IPv6Lengths, s.IPv6)
	return w.Flush()
}

func printLengths(w io.Writer, f routes.Family, counts []lengthCount, total int) {
	const fullBar = 50
	if total > 0 {
		fmt.Fprintf(w, "\n%v %9s  share\n", f, "routes")
	}
	for _, c := range counts {
		share := float64(c.Routes) / float64(total)
		row := fmt.Sprintf("/%-3d %9d %5.1f%%  %s", c.Length, c.Routes, 100*share, strings.Repeat("#", int(fullBar*share+0.5)))
		fmt.Fprintln(w, strings.TrimSpace(row))
	}
}
