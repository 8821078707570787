package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/harness/internal/calibration"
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

func runSend(cmd *cobra.Command, f *sendFlags) (err error) {
	w, err := f.workload(cmd.Flags().Changed)
	if err != nil {
		return errs.Input(err)
	}
	var sender trafficgen.Sender
	defer func() { err = errors.Join(plainInterrupt(err), sender.Close()) }()
	if f.search.on {
		return runSearch(cmd, f, &sender, w)
	}
	results, err := sender.Send(cmd.Context(), w)
	if err != nil {
		return err
	}

	var problems error
	reports := make([]sendReport, len(results))
	for i, r := range results {
		stream := w.Streams[i]
		reports[i] = newSendReport(stream, r)
		if record, err := calibration.Load("", stream.TX, stream.RX); err != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "fwdbench: showing no calibration:", err)
		} else if record != nil {
			reports[i].Calibration = shown(*record)
		}
		file := f.pcap
		if i > 0 {
			reports[0].Reverse = &reports[i]
			file = strings.TrimSuffix(file, filepath.Ext(file)) + "-reverse" + filepath.Ext(file)
		}
		if f.pcap != "" {
			problems = errors.Join(problems, atomicfile.Write(file, r.Pcap, 0o644))
		}
		problems = errors.Join(problems, reports[i].invalid())
	}
	return errors.Join(f.print(cmd, reports[0]), problems)
}

// plainInterrupt words the error that follows Ctrl-C.
func plainInterrupt(err error) error {
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted")
	}
	return err
}
