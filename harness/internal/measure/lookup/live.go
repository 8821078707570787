package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/internal/host"
	"github.com/fwdbench/fwdbench/harness/internal/matrix"
	"github.com/fwdbench/fwdbench/harness/internal/meter"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/profiles"
)

// TimeLiveTable times lookups in the main table of this process's network
// namespace, in place of the profile's bed and tables. It changes no route, sends
// no frame and stores nothing.
//
// The BPF helper is told that frames came in on ingress, or if that is empty on
// the first port that forwards.
func TimeLiveTable(ctx context.Context, profile *profiles.Profile, ingress string) (*result.Run, error) {
	run := &result.Run{Started: time.Now().UTC(), Boots: []result.Boot{{Bed: "live"}}}
	p := new(*profile)
	p.Name, p.Tables, p.Measure = "lookup", nil, []string{Rows.Name}

	if err := run.Encode(p, nil); err != nil {
		return nil, err
	}
	t, err := readLiveTable(ctx, p)
	if err != nil {
		return nil, fmt.Errorf("reading the routes: %w", err)
	}
	run.Tables = []result.Table{t.Table}
	if run.Boots[0].Machine, err = host.Describe(); err != nil {
		return nil, err
	}
	for _, family := range p.Families {
		if t.Routes.Len(routes.Family(family)) > 0 {
			if err := timeLiveFamily(ctx, run, p, t, family, ingress); err != nil {
				return nil, err
			}
		}
	}
	if len(run.Cells) == 0 {
		return nil, errs.Inputf("the main table has no unicast route to look up in the families %v", p.Families)
	}
	return run, nil
}

func readLiveTable(ctx context.Context, p *profiles.Profile) (*matrix.Table, error) {
	prefixes, err := rtnl.Scan(ctx, rtnl.Filter{}, func(found *[]netip.Prefix, e rtnl.Entry) {
		if e.Table == unix.RT_TABLE_MAIN && e.Type == unix.RTN_UNICAST && e.Prefix.IsValid() {
			*found = append(*found, e.Prefix)
		}
	})
	if err != nil {
		return nil, err
	}
	t := matrix.SelectRoutes("the main table", routes.New(prefixes...), p)
	t.LeftOut = nil // every host has link-local routes, and here they stay installed
	return t, nil
}

func timeLiveFamily(ctx context.Context, run *result.Run, p *profiles.Profile, t *matrix.Table, family int, ingress string) (err error) {
	variant := liveVariant(family)
	var pending []*matrix.Cell
	for _, pattern := range p.Destinations {
		for _, limit := range p.WorkingSets {
			base, err := matrix.NewBase(p, t, family, pattern, limit)
			if err != nil {
				return err
			}
			base.Variant = variant
			base.Measure, base.Name = Rows.Name, strings.Replace(base.Name, t.Name, "live", 1)
			pending = append(pending, cells(p, base, nil)...)
		}
	}
	for _, c := range pending {
		run.Cells = append(run.Cells, c.Cell)
	}

	m, openErr := meter.Open(ctx, meter.Options{Lookup: p.Lookup, Ingress: cmp.Or(ingress, forwardingPort(family))})
	if openErr == nil {
		defer func() { err = errors.Join(err, m.Close()) }()
	}
	random := rand.New(rand.NewPCG(uint64(p.Seed), 0))
	for round := 1; round <= p.Rounds; round++ {
		random.Shuffle(len(pending), func(i, j int) { pending[i], pending[j] = pending[j], pending[i] })
		for _, c := range pending {
			trial, err := result.Trial{}, openErr
			if err == nil {
				trial, err = timeLiveCell(ctx, m, p, c, round)
			}
			if errors.Is(err, errors.ErrUnsupported) {
				trial = result.Trial{Status: result.Unsupported, Reason: err.Error()}
			} else if err != nil {
				return err
			}
			trial.Cell, trial.Round, trial.Time, c.Ended = c.Name, round, time.Now().UTC(), trial.Status != result.OK
			run.Trials = append(run.Trials, trial)
		}
		pending = slices.DeleteFunc(pending, func(c *matrix.Cell) bool { return c.Ended })
	}
	return nil
}

func timeLiveCell(ctx context.Context, m *meter.Meter, p *profiles.Profile, c *matrix.Cell, round int) (result.Trial, error) {
	subject, table := subject(c), c.Routes.Routes
	if err := m.Build(subject, table); err != nil {
		return result.Trial{}, err
	}
	// The kernel's own answers are right by definition here.
	if round == 1 && c.Algorithm != result.FIB {
		fault, err := m.Check(ctx, subject, probes(p, c))
		if fault != "" || err != nil {
			return result.Trial{Status: result.Invalid, Reason: fault}, err
		}
	}
	lookups, err := m.Time(ctx, subject, request(p, c))
	trial := result.Trial{
		Status: result.OK, LookupTrial: lookups,
		Installed: &result.Installed{Routes: map[int]int{c.Family: table.Len(subject.Family)}},
	}
	if err != nil {
		return trial, err
	}
	if c.FIBRule && c.Algorithm == result.FIB {
		trial.Findings = append(trial.Findings, "This host has custom FIB rules. They are timed too, and may lead to another table than the main one.")
	}
	const causes = "a rejecting route or rule, a link that is down, or an address of this host"
	if hits, misses := countLookups(lookups); hits == 0 {
		trial.Status, trial.Reason = result.Invalid, "no lookup found a route: every destination met "+causes
	} else if misses > 0 {
		trial.Findings = append(trial.Findings, "Some destinations met "+causes+"; they are timed with the rest.")
	}
	return trial, nil
}

// liveVariant reads how this namespace's lookup is set up. A kernel without policy
// routing lists no rules.
func liveVariant(family int) result.Variant {
	rules, _ := rtnl.Rules(map[int]uint8{4: unix.AF_INET, 6: unix.AF_INET6}[family])
	builtIn := map[int]int{0: unix.RT_TABLE_LOCAL, 32766: unix.RT_TABLE_MAIN, 32767: unix.RT_TABLE_DEFAULT}
	return result.Variant{
		FIBRule: slices.ContainsFunc(rules, func(r rtnl.Rule) bool {
			table, ok := builtIn[r.Priority]
			return !ok || table != r.Table
		}),
		IgnoreLinkdown: sysctlIsOn(family, "all", "ignore_routes_with_linkdown"),
	}
}

func sysctlIsOn(family int, port, key string) bool {
	value, _ := os.ReadFile(fmt.Sprintf("/proc/sys/net/ipv%d/conf/%s/%s", family, port, key))
	return len(value) > 0 && value[0] != '0'
}

// forwardingPort passes over the ports of a VRF, which have another table. Where
// none forwards it gives the loopback port, and the helper then says so.
func forwardingPort(family int) string {
	links, _ := rtnl.Links()
	for _, port := range links {
		if port.Master == 0 && sysctlIsOn(family, port.Name, "forwarding") {
			return port.Name
		}
	}
	return "lo"
}
