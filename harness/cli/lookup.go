package cli

import (
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fwdbench/fwdbench/harness"
	"github.com/fwdbench/fwdbench/harness/internal/measure/lookup"
	"github.com/fwdbench/fwdbench/harness/internal/report"
	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/profiles"
)

// lookupFlags stand for profile keys, and are checked as those are.
var lookupFlags = []struct {
	flag, key, value, usage string
	list                    bool
}{
	{"families", "families", "4,6", "the families to look up, as a `LIST`", true},
	{"algorithms", "algorithms", "fib", "a `LIST` of fib, lpm-trie, bsearch and dir-24-8", true},
	{"destinations", "destinations", "random", "a `LIST` of one, sweep, random and zipf", true},
	{"working-set", "working_set", "50000", "distinct destinations, as a `LIST`", true},
	{"cpus", "lookup_cpus", "1", "how many CPUs look up at once, as a `LIST`", true},
	{"ipv6-function", "ipv6_function", "fib6_lookup", "a `LIST` of fib6_lookup and ip6_route_output", true},
	{"method", "lookup_method", "bpf", "the `METHOD`: bpf, or module, which taints the kernel", false},
	{"lookups", "lookups", "200000", "time `N` lookups in each round", false},
	{"batch", "lookup_batch", "256", "`N` lookups between two reads of the clock", false},
	{"rounds", "rounds", "6", "repeat `N` times", false},
	{"memory-mib", "lookup_memory_mib", "0", "cap each algorithm's table at `N` MiB; 0 for 1 GiB or half the memory", false},
	{"seed", "seed", "1", "`N` chooses the destinations", false},
}

func lookupCommand() *cobra.Command {
	var ingress string
	cmd := &cobra.Command{
		Use:   "lookup",
		Short: "Time route lookups in this router's live table",
		Long: "Lookup times the kernel's lookup of destinations drawn from the main table of the current\n" +
			"network namespace. It changes no route and sends no frame. It loads no kernel module unless\n" +
			"told to by --method module, which times the lookup more closely and taints the kernel.",
		Example: "  sudo fwdbench lookup\n" +
			"  sudo fwdbench lookup --families 4 --algorithms fib,lpm-trie,bsearch,dir-24-8\n" +
			"  sudo fwdbench lookup --method module --cpus 1,4 --json",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			profile, err := lookupProfile(cmd)
			if err != nil {
				return errs.Input(err)
			}
			if _, err := net.InterfaceByName(ingress); ingress != "" && err != nil {
				return errs.Inputf("--ingress: there is no port %q", ingress)
			}
			run, err := lookup.TimeLiveTable(cmd.Context(), profile, ingress)
			switch {
			case err != nil:
				return err
			case !slices.ContainsFunc(run.Trials, result.Trial.Measured) && neededRoot(run.Trials[0]):
				return needRoot(errors.New("timing lookups runs code in the kernel"))
			}
			err = show(cmd, liveLookups(run), func(w io.Writer) error { return report.Text(w, run) })
			if err == nil && slices.ContainsFunc(run.Trials, func(t result.Trial) bool { return t.Status == result.Invalid }) {
				return errors.New("an algorithm gave wrong answers")
			}
			return err
		},
	}
	for _, f := range lookupFlags {
		cmd.Flags().String(f.flag, f.value, f.usage)
	}
	cmd.Flags().StringVar(&ingress, "ingress", "", "tell the BPF helper that frames came in on `PORT` (default: the first that forwards)")
	return withJSON(cmd)
}

func lookupProfile(cmd *cobra.Command) (*profiles.Profile, error) {
	var overrides, keysToFlags []string
	for _, f := range lookupFlags {
		value := cmd.Flag(f.flag).Value.String()
		if f.list {
			value = "[" + value + "]"
		}
		override := f.key + "=" + value
		overrides = append(overrides, override)
		keysToFlags = append(keysToFlags, "--set "+override+": "+f.key, "--"+f.flag, "--set "+override, "--"+f.flag)
	}
	profile, err := harness.Loader(nil).Load("lookup-ipv4", overrides...)
	if err != nil {
		return nil, errors.New(strings.NewReplacer(keysToFlags...).Replace(err.Error()))
	}
	return profile, nil
}

// A liveLookup is a cell's median of independent lookups, with their rounds pooled
// and the latency beside it.
type liveLookup struct {
	rows.Row
	Distribution *result.Distribution `json:"distribution"`
	Latency      *rows.Row            `json:"latency"`
}

func liveLookups(run *result.Run) (all []liveLookup) {
	for _, row := range rows.Of(run) {
		switch row.Metric {
		case "lookup_p50": // the first row of its cell
			l := liveLookup{Row: row}
			if row.Value != nil {
				l.Distribution = new(run.Distribution(row.Cell))
			}
			all = append(all, l)
		case "lookup_latency":
			all[len(all)-1].Latency = &row
		}
	}
	return all
}
