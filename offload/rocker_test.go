package offload

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// rockerGetsNothingThatCrashesIt runs in TestOnEmulatedDevices, whose guest would die of a failure.
func rockerGetsNothingThatCrashesIt(t *testing.T) {
	r, err := Open(Ports{Ingress: "sw0", Egress: "sw1", MTU: 1500})
	check(t, err)
	defer closeRouter(t, r)

	if err := r.Vary(Variant{FIBRule: true}); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "FIB rule crashes") {
		t.Errorf("a FIB rule: %v", err)
	}
	if rules := testenv.Shell(t, "ip rule"); strings.Count(rules, "lookup") != 3 {
		t.Errorf("the rules are: %s", rules)
	}

	nowhere := slices.Values([]rtnl.Route{{Prefix: netip.MustParsePrefix("10.9.0.0/16")}})
	if err := r.fib.add(t.Context(), nowhere); err == nil {
		t.Error("a route that leads nowhere went in")
	}

	// Of a table's blackhole, only the prefix is taken.
	table, _, err := routes.Read(strings.NewReader("blackhole 10.1.0.0/16\nunreachable 10.2.0.0/16\n10.3.0.0/16 via 192.0.2.1 dev eth0\n"))
	check(t, err)
	got := mustProgram(t, path(t, r, "switchdev"), table)
	if got.Routes[routes.IPv4] != 3 || listed(t, "proto 251", "via 198.19.0.")[routes.IPv4] != 3 {
		t.Errorf("switchdev has %+v", got)
	}
	if holes := testenv.Shell(t, "ip route show table all type blackhole; ip route show table all type unreachable"); holes != "" {
		t.Errorf("the kernel was given: %s", holes)
	}
}
