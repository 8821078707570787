package cli

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/harness/internal/plan"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/internal/errs"
)

func planCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan DIR... --rate RATE",
		Short: "Say how many cores a traffic forecast needs, and how long the table fits",
		Long: "Plan reads the throughput and capacity of runs, and answers for each path and boot.\n" +
			"It sizes on the lower end of each rate's interval. Beyond the tables, frames, rates and\n" +
			"cores that were measured it gives no answer, and prints the run that would give one.",
		Example: "  fwdbench plan runs/throughput-* --rate 14.88Mpps --frame 64\n" +
			"  fwdbench plan runs/* --rate 40G --frame imix --ipv6-share 30% --routes 1.3M \\\n" +
			"      --route-growth 8% --traffic-growth 20% --headroom 30% --years 5",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			p, err := f.plan(dirs)
			switch {
			case err != nil:
				return errs.Input(err)
			case f.json:
				return printJSON(cmd.OutOrStdout(), p)
			}
			return p.Text(cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.rate, "rate", "", "today's peak `RATE`: 40G, 10Gbps, 14.88Mpps, or 50% of the line")
	flags.StringVar(&f.frame, "frame", "imix", "mean frame `SIZE` in bytes, or imix")
	flags.StringVar(&f.ipv6Share, "ipv6-share", "0%", "`SHARE` of the frames that are IPv6")
	flags.StringVar(&f.routes, "routes", "", "`NUMBER` of routes today, of both families, as in 1.3M (default the largest table searched)")
	flags.StringVar(&f.routeGrowth, "route-growth", "0%", "`SHARE` by which the table grows each year")
	flags.StringVar(&f.trafficGrowth, "traffic-growth", "0%", "`SHARE` by which traffic grows each year")
	flags.StringVar(&f.headroom, "headroom", "20%", "`SHARE` of the router's rate that is to stay unused")
	flags.StringVar(&f.years, "years", "", "`NUMBER` of years to plan for (default 5 if anything grows)")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	cmd.PreRun = func(*cobra.Command, []string) { f.yearsGiven = flags.Changed("years") }
	return cmd
}

type planFlags struct {
	rate, frame, ipv6Share, routes       string
	routeGrowth, trafficGrowth, headroom string
	years                                string
	yearsGiven, json                     bool
}

func (f planFlags) plan(dirs []string) (plan.Plan, error) {
	demand, err := f.demand()
	if err != nil {
		return plan.Plan{}, err
	}
	var runs []plan.Run
	for _, dir := range dirs {
		run, err := rows.Read(dir)
		if err != nil {
			return plan.Plan{}, err
		}
		runs = append(runs, plan.Run{Dir: dir, Run: run})
	}
	return plan.Make(runs, demand)
}

func (f planFlags) demand() (d plan.Demand, err error) {
	if f.rate == "" {
		return d, errors.New("--rate is missing; give today's peak, as in --rate 40G")
	}
	if d.Rate, err = plan.ParseRate(f.rate); err != nil {
		return d, fmt.Errorf("--rate: %w", err)
	}
	if d.FrameSize, err = plan.ParseFrameSize(f.frame); err != nil {
		return d, fmt.Errorf("--frame: %w", err)
	}
	if f.routes != "" {
		if d.Routes, err = plan.ParseRoutes(f.routes); err != nil {
			return d, fmt.Errorf("--routes: %w", err)
		}
	}
	for _, share := range []struct {
		flag, text string
		most       float64
		value      *float64
	}{
		{"ipv6-share", f.ipv6Share, 100, &d.IPv6Share},
		{"route-growth", f.routeGrowth, 500, &d.RouteGrowth},
		{"traffic-growth", f.trafficGrowth, 500, &d.TrafficGrowth},
		{"headroom", f.headroom, 95, &d.Headroom},
	} {
		if *share.value, err = plan.ParseShare(share.text, share.most); err != nil {
			return d, fmt.Errorf("--%s: %w", share.flag, err)
		}
	}
	if f.yearsGiven {
		if d.Years, err = strconv.Atoi(f.years); err != nil || d.Years < 0 || d.Years > 30 {
			return d, fmt.Errorf("--years: %q will not do; give a whole number from 0 to 30, as in 5", f.years)
		}
	} else if d.RouteGrowth+d.TrafficGrowth > 0 {
		d.Years = 5
	}
	if d.RouteGrowth > 0 && d.Routes == 0 {
		return d, errors.New("--route-growth needs today's table, as in --routes 1.3M")
	}
	return d, nil
}
