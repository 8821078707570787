package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/internal/routeload"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

type routesLoadFlags struct {
	tableFlags
	dev                  string
	via4, via6           []string
	ecmp, objects, force bool
}

var gatewayFlag = map[routes.Family]string{routes.IPv4: "--via", routes.IPv6: "--via6"}

func routesLoadCommand() *cobra.Command {
	var f routesLoadFlags
	cmd := &cobra.Command{
		Use:   "load FILE --dev IF --via ADDR --via6 ADDR",
		Short: "Install a table in the current network namespace",
		Long: `Load installs a table in the main routing table and reads it back. It replaces no
route, and refuses to capture traffic of other interfaces. The routes stay until
"fwdbench routes flush".

` + tableHelp,
		Example: `  ip netns exec router fwdbench routes load rib.bz2 --dev eth1 --via 198.19.0.2 --via6 2001:2::2
  ip netns exec router fwdbench routes load synthetic:full-view --family 4 \
      --dev eth1 --via 198.19.0.2 --via 198.19.0.3 --ecmp --nexthop-objects`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.dev, "dev", "", "the `interface` that the routes lead out of (required)")
	cmd.Flags().StringSliceVar(&f.via4, "via", nil, "IPv4 gateway `address`; repeat it to spread the routes over several")
	cmd.Flags().StringSliceVar(&f.via6, "via6", nil, "IPv6 gateway `address`; may be repeated too")
	cmd.Flags().BoolVar(&f.ecmp, "ecmp", false, "give every route all the gateways of its family")
	cmd.Flags().BoolVar(&f.objects, "nexthop-objects", false, "make the routes refer to nexthop objects")
	cmd.Flags().BoolVar(&f.force, "force", false, "load even if that captures traffic of other interfaces")
	return withJSON(cmd)
}

func (f *routesLoadFlags) run(cmd *cobra.Command, spec string) error {
	plan, err := f.plan()
	if err != nil {
		return errs.Input(err)
	}
	table, err := f.open(cmd, spec)
	if err != nil {
		return err
	}
	var report loadReport
	plan.Table, report.LeftOut = table.Routable()
	if err := checkLoadable(plan, report.LeftOut); err != nil {
		return errs.Inputf("%s: %w", spec, err)
	}

	start := time.Now()
	if report.Result, err = f.load(cmd.Context(), plan); err != nil {
		return err
	}
	report.Seconds = time.Since(start).Seconds()
	return errors.Join(show(cmd, report, report.print), report.verdict())
}

// plan checks all that can be checked before the table is read.
func (f *routesLoadFlags) plan() (routeload.Plan, error) {
	plan := routeload.Plan{Gateways: map[routes.Family][]netip.Addr{}, ECMP: f.ecmp, Objects: f.objects}
	for family, texts := range map[routes.Family][]string{routes.IPv4: f.via4, routes.IPv6: f.via6} {
		if f.ecmp && len(texts) > rtnl.MaxHops {
			return plan, fmt.Errorf("--ecmp takes up to %d gateways of a family, and %s names %d; wider routes cannot be read back from the kernel",
				rtnl.MaxHops, gatewayFlag[family], len(texts))
		}
		for _, text := range texts {
			gateway, err := netip.ParseAddr(text)
			switch {
			case err != nil, routes.FamilyOf(gateway) != family, !gateway.IsGlobalUnicast() && !gateway.IsLinkLocalUnicast():
				return plan, fmt.Errorf("%s %s: not an %v unicast address", gatewayFlag[family], text, family)
			case slices.Contains(plan.Gateways[family], gateway):
				return plan, fmt.Errorf("%s %s: given twice", gatewayFlag[family], text)
			}
			plan.Gateways[family] = append(plan.Gateways[family], gateway)
		}
	}
	if f.ecmp && len(f.via4) < 2 && len(f.via6) < 2 {
		return plan, errors.New("--ecmp needs several gateways: repeat --via or --via6")
	}
	var err error
	if plan.Port, err = net.InterfaceByName(f.dev); err != nil {
		return plan, fmt.Errorf("--dev %q: name an interface of this network namespace", f.dev)
	}
	return plan, nil
}

func checkLoadable(plan routeload.Plan, leftOut []routes.LeftOut) error {
	if plan.Table.Len(routes.IPv4)+plan.Table.Len(routes.IPv6) == 0 {
		return fmt.Errorf("none of its routes may be loaded: %v is %s", leftOut[0].Example, leftOut[0].Reason)
	}
	for _, f := range tableFamilies {
		if n := plan.Table.Len(f); n > 0 && len(plan.Gateways[f]) == 0 {
			return fmt.Errorf("%d %v routes have no gateway: add %s ADDR, or pick the other family with --family", n, f, gatewayFlag[f])
		}
	}
	return nil
}

func (f *routesLoadFlags) load(ctx context.Context, plan routeload.Plan) (routeload.Result, error) {
	if !f.force {
		err := plan.Check(ctx)
		if _, ok := errors.AsType[*routeload.CaptureError](err); ok {
			err = errs.Inputf("%w\nNothing was changed. Load the table in a network namespace of its own, or add --force", err)
		}
		if err != nil {
			return routeload.Result{}, err
		}
	}
	result, err := plan.Load(ctx)
	if err != nil {
		return result, fmt.Errorf("%w\nRemove what was loaded with 'fwdbench routes flush'", err)
	}
	return result, nil
}

type loadReport struct {
	routeload.Result
	LeftOut []routes.LeftOut `json:"left_out"`
	Seconds float64          `json:"seconds"`
}

func (r loadReport) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	printLeftOut(w, r.LeftOut)
	fmt.Fprintf(w, "requested\t%d\ninstalled\t%d in %.2f s\nfailed\t%d\n", r.Requested, r.Installed, r.Seconds, r.Failed)
	for _, f := range r.Failures {
		fmt.Fprintf(w, "\t%v\n", f)
	}
	fmt.Fprintf(w, "confirmed\t%d\n", r.Confirmed)
	return w.Flush()
}

// verdict adds the fix to the failures that have an obvious one.
func (r loadReport) verdict() error {
	if len(r.Failures) > 0 {
		switch r.Failures[0].Errno {
		case unix.EPERM:
			return fmt.Errorf("%w\nRun it as root", r.Err())
		case unix.EEXIST:
			return fmt.Errorf("%w\nIf they are from an earlier load, run 'fwdbench routes flush' first", r.Err())
		case unix.ENETUNREACH, unix.EHOSTUNREACH, unix.ENETDOWN:
			return fmt.Errorf("%w\nThe interface must be up, with an address in each gateway's subnet", r.Err())
		}
	}
	return r.Err()
}

func routesFlushCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:     "flush",
		Short:   "Remove the routes that fwdbench installed",
		Long:    fmt.Sprintf("Flush removes the routes and nexthop objects of protocol %d from the current\nnetwork namespace, and nothing else.", rtnl.Protocol),
		Example: "  ip netns exec router fwdbench routes flush",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			removed, err := rtnl.Flush(cmd.Context())
			if err != nil {
				return err
			}
			return show(cmd, map[string]int{"removed": removed}, func(w io.Writer) error {
				_, err := fmt.Fprintf(w, "removed %d routes\n", removed)
				return err
			})
		},
	})
}
