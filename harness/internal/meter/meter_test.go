package meter

import (
	"errors"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/kmod"
	"github.com/fwdbench/fwdbench/offload/routes"
	"github.com/fwdbench/fwdbench/profiles"
)

func TestMethodIsChosen(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Shell(t, "ip link set lo up; echo 1 >/proc/sys/net/ipv4/conf/all/forwarding")
		table := routes.New(netip.MustParsePrefix("10.0.0.0/8"))
		for _, c := range []struct {
			algorithms    string
			earlier, want kmod.Method
			why           string
		}{
			{"fib", "", kmod.BPF, "was not asked for"},
			{"fib,bsearch", "", kmod.Common, "^$"},
			{"fib,bsearch", kmod.Common, kmod.Common, "^$"},
			{"fib,bsearch", kmod.BPF, kmod.BPF, "begun without the common entry"},
			{"lpm-trie,bsearch", "", kmod.BPF, "^$"},
		} {
			keys := profiles.Lookup{Algorithms: strings.Split(c.algorithms, ","), LookupMethod: "auto"}
			m, err := Open(t.Context(), Options{Lookup: keys, Ingress: "lo", Earlier: c.earlier})
			if err != nil {
				t.Fatalf("%+v: %v", c, err)
			}
			for _, algorithm := range keys.Algorithms {
				s := Subject{algorithm, routes.IPv4}
				if err := m.Build(s, table); err != nil {
					t.Fatalf("%+v: %v", c, err)
				}
				trial, err := m.Time(t.Context(), s, kmod.Request{Destinations: []netip.Addr{netip.MustParseAddr("10.0.0.1")}, Lookups: 1})
				if err != nil || trial.Lookups.Method != string(c.want) || trial.Dependent.Lookups.Method != string(c.want) || !regexp.MustCompile(c.why).MatchString(trial.MethodReason) {
					t.Errorf("%+v: %s by %s, because %q: %v", c, algorithm, trial.Lookups.Method, trial.MethodReason, err)
				}
			}
			if err := m.Close(); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestResumingDoesNotLoadTheModuleUnasked(t *testing.T) {
	_, err := Open(t.Context(), Options{Lookup: profiles.Lookup{LookupMethod: "auto"}, Earlier: kmod.Module})
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "lookup_method=module") {
		t.Errorf("got %v", err)
	}
}
