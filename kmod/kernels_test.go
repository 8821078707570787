package kmod_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/fwdbench/fwdbench/internal/guest"
	"github.com/fwdbench/fwdbench/internal/guest/guesttest"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/kmod"
)

// The module and the bare search have no entry to speak of, so they show what the
// common entry adds to the kernel's lookup and to another's.
func TestCommonEntryCostsEveryAlgorithmAboutTheSame(t *testing.T) {
	m := guest.Machine{Programs: []string{"ip"}, Modules: []string{"veth"}, CountInstructions: true, Cmdline: "mitigations=off"}
	guesttest.Run(t, "6.12", m, func(t *testing.T) {
		testenv.Shell(t, router)
		module, err := kmod.OpenModule(guesttest.LookupModule(t))
		if err != nil {
			t.Fatal(err)
		}
		defer module.Close()

		for _, route := range []string{"10.1.0.0/16", "2001:db8:1::/48"} {
			p := netip.MustParsePrefix(route)
			instructions := func(timer *kmod.Timer) float64 {
				s, err := timer.Time(t.Context(), kmod.Request{Destinations: []netip.Addr{p.Addr().Next()}, Lookups: 2560})
				if err != nil || s.Misses > 0 {
					t.Fatalf("%d misses: %v", s.Misses, err)
				}
				return float64(slices.Min(s.Nanos)-s.Overhead) / float64(s.Batch)
			}
			fib := instructions(&openCommon(t, "fib", route).Timer) - instructions(module)
			for _, algorithm := range algorithms {
				bare := openTable(t, algorithm, p.Addr().Is6(), map[netip.Prefix]uint16{p: 7})
				other := instructions(&openCommon(t, algorithm, route).Timer) - instructions(&bare.Timer)
				t.Logf("%s: the entry adds %.0f instructions to fib and %.0f to %s", route, fib, other, algorithm)
				if other < 0.75*fib || other > 1.25*fib {
					t.Errorf("%s and fib do not pay alike", algorithm)
				}
			}
		}
	})
}
