package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/offload/routes"
)

const tableHelp = `A table is a file in any format and compression that fwdbench recognises, - for
standard input, or one of these, with a SIZE such as 2500, 500k or 2M:

  synthetic:default-route
  synthetic:full-view[:SIZE]       clustered like the Internet's table
  synthetic:contiguous-32[:SIZE]   adjacent IPv4 host routes
  synthetic:contiguous-48[:SIZE]   adjacent IPv6 /48s
  synthetic:random-128[:SIZE]      scattered IPv6 host routes`

var tableFamilies = []routes.Family{routes.IPv4, routes.IPv6}

func routesCommand() *cobra.Command {
	return group("routes", "Inspect, generate and load route tables",
		routesFlushCommand(), routesGenerateCommand(), routesLoadCommand(), routesStatCommand())
}

// tableFlags choose a part of a table.
type tableFlags struct {
	family int
	sample int
	seed   uint64
}

func (f *tableFlags) register(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.family, "family", 0, "keep only the routes of IP `version` 4 or 6")
	cmd.Flags().IntVar(&f.sample, "sample", 0, "keep at most `N` routes, drawn uniformly")
	cmd.Flags().Uint64Var(&f.seed, "seed", 1, "seed of a synthetic table and of the sample")
}

// open reads the table that spec names and keeps what the flags ask for.
func (f *tableFlags) open(cmd *cobra.Command, spec string) (*routes.Table, error) {
	family := routes.Family(f.family)
	switch {
	case f.family != 0 && family != routes.IPv4 && family != routes.IPv6:
		return nil, errs.Inputf("--family %d: use 4 or 6", f.family)
	case cmd.Flags().Changed("sample") && f.sample < 1:
		return nil, errs.Inputf("--sample %d: use 1 or more", f.sample)
	}
	table, stats, err := openRouteTable(cmd.Context(), spec, f.seed)
	if err != nil {
		return nil, err
	}
	for _, note := range stats.Notes {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", spec, note)
	}
	if f.family != 0 {
		if table = table.Only(family); table.Len(family) == 0 {
			return nil, errs.Inputf("%s has no %v routes: drop --family", spec, family)
		}
	}
	if f.sample > 0 {
		table = table.Sample(f.sample, f.seed)
	}
	return table, nil
}

// openRouteTable is routes.Open, except that Ctrl-C ends the wait for input.
func openRouteTable(ctx context.Context, spec string, seed uint64) (*routes.Table, routes.Stats, error) {
	var (
		table *routes.Table
		stats routes.Stats
		done  = make(chan error, 1)
	)
	go func() {
		var err error
		table, stats, err = routes.Open(spec, seed)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, routes.Stats{}, context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return nil, routes.Stats{}, errs.Input(err)
		}
		return table, stats, nil
	}
}

func printLeftOut(w io.Writer, leftOut []routes.LeftOut) {
	for _, l := range leftOut {
		fmt.Fprintf(w, "left out\t%d %s, such as %v\n", l.Count, l.Reason, l.Example)
	}
}
