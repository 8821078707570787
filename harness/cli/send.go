package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/internal/atomicfile"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/trafficgen"
)

func sendCommand() *cobra.Command {
	var f sendFlags
	cmd := &cobra.Command{
		Use:   "send --tx IF [--rx IF] --gateway-mac MAC --to PREFIX",
		Short: "Send frames through a router and account for each one",
		Long: `Send sends UDP frames to a router, takes them back on the same or another port,
and reports loss, damage and latency. It answers neither ARP nor neighbour
discovery: give the router a static entry for its next hop.

Some of the frames are probes, which are timed. --rate and --count include them.

With --search it finds the highest rates at which the router loses nothing (NDR)
and at most 0.5% (PDR).`,
		Example: `  fwdbench send --tx eth1 --rx eth2 --gateway-mac 02:00:00:00:00:01 --to 198.19.0.0/16 --rate 100000 --duration 10s
  fwdbench send --tx eth1 --vlan 10 --rx-vlan 20 --gateway-mac 02:00:00:00:00:01 --to 2001:2:0:1::/64 \
      --engine xdp --queues 4 --flows 1024 --imix --count 100000000 --json
  fwdbench send --tx eth1 --rx eth2 --gateway-mac 02:00:00:00:00:01 --to 198.19.0.0/16 --search`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runSend(cmd, &f) },
	}
	f.register(cmd)
	return cmd
}

func runSend(cmd *cobra.Command, f *sendFlags) error {
	if err := f.search.check(cmd.Flags().Changed); err != nil {
		return errs.Input(err)
	}
	configs, err := f.configs()
	if err != nil {
		return errs.Input(err)
	}
	plan, err := f.loadPlan(cmd.Flags().Changed)
	if err != nil {
		return errs.Input(err)
	}
	if f.search.on {
		return runSearch(cmd, f, configs[0], plan)
	}
	results, err := sendTogether(cmd.Context(), plan, configs)
	if err != nil {
		return generatorError(err)
	}

	var problems error
	reports := make([]sendReport, len(results))
	for i, r := range results {
		reports[i] = newSendReport(configs[i], r)
		if reports[i].Calibration, err = loadCalibration(configs[i]); err != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "fwdbench: showing no calibration:", err)
		}
		if f.pcap != "" {
			problems = errors.Join(problems, atomicfile.Write(pcapName(f.pcap, i), r.Pcap, 0o644))
		}
		if r.Status == trafficgen.Invalid {
			problems = errors.Join(problems, fmt.Errorf("invalid: %s", r.Reason))
		}
	}
	report := reports[0]
	if len(reports) > 1 {
		report.Reverse = &reports[1]
	}
	if f.asJSON {
		return errors.Join(printJSON(cmd.OutOrStdout(), report), problems)
	}
	return errors.Join(report.print(cmd.OutOrStdout()), problems)
}

func sendTogether(ctx context.Context, plan trafficgen.Plan, configs []trafficgen.Config) (_ []trafficgen.Result, err error) {
	var gens []*trafficgen.Generator
	for _, config := range configs {
		g, openErr := trafficgen.Open(config)
		if openErr != nil {
			return nil, openErr
		}
		defer func() { err = errors.Join(err, g.Close()) }()
		gens = append(gens, g)
	}
	return trafficgen.Together(ctx, plan, gens...)
}

// generatorError marks those of the generator's errors that are the user's doing.
func generatorError(err error) error {
	switch {
	case errors.Is(err, trafficgen.ErrSetup):
		return errs.Input(err)
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted")
	}
	return err
}

// pcapName returns the file for the first direction or the second.
func pcapName(name string, direction int) string {
	if direction == 0 {
		return name
	}
	ext := filepath.Ext(name)
	return strings.TrimSuffix(name, ext) + "-reverse" + ext
}
