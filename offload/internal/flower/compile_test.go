package flower

import (
	"errors"
	"maps"
	"math"
	"math/bits"
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/fwdbench/fwdbench/internal/lpm/lpmtest"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/offload/routes"
)

var families = []routes.Family{routes.IPv4, routes.IPv6}

// classify does as flower does: the first priority with a match decides. It
// returns the rule's route, or -1.
func classify(t rapid.TB, levels []Level, addr netip.Addr) int {
	route, priority := -1, math.MaxInt
	for _, level := range levels {
		for _, rule := range level.Rules {
			if !rule.Prefix.Contains(addr) || level.Priority > priority {
				continue
			}
			if level.Priority == priority {
				t.Fatalf("two rules of priority %d match %s", priority, addr)
			}
			route, priority = rule.Route, level.Priority
		}
	}
	return route
}

func TestRulesKeepTheLongestMatchInAnyNumberOfPriorities(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := routes.New(slices.Collect(maps.Keys(lpmtest.Table(0).Draw(t, "table")))...)
		for _, family := range families {
			priorities := rapid.IntRange(1, 40).Draw(t, "priorities")
			plan := NewPlan(table, family, priorities)
			for ; plan.MostRules > 5000; plan = NewPlan(table, family, priorities) {
				priorities++
			}
			levels, rules := plan.Compile(), 0
			for _, level := range levels {
				rules += len(level.Rules)
				if level.Priority < 1 || level.Priority > priorities {
					t.Fatalf("priority %d of %d", level.Priority, priorities)
				}
			}
			if float64(rules) > plan.MostRules || !plan.Expands() && rules != table.Len(family) {
				t.Fatalf("%s: %d rules, with a bound of %g", plan, rules, plan.MostRules)
			}

			index := map[netip.Prefix]uint16{}
			for i := range table.Len(family) {
				index[table.At(family, i)] = uint16(i)
			}
			for _, addr := range lpmtest.Probes(index) {
				if got, want := classify(t, levels, addr), lpmtest.Scan(index, addr); got != want {
					t.Fatalf("%s: %s follows route %d, want %d", plan, addr, got, want)
				}
			}
		}
	})
}

func TestNoOtherLengthsGiveFewerRules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const longest = 10
		var prefixes []netip.Prefix
		for _, length := range rapid.SliceOfN(rapid.IntRange(0, longest), 1, 50).Draw(t, "lengths") {
			prefixes = append(prefixes, netip.PrefixFrom(netip.AddrFrom4([4]byte{rapid.Byte().Draw(t, "address")}), length))
		}
		table, priorities := routes.New(prefixes...), rapid.IntRange(1, 5).Draw(t, "priorities")

		fewest := math.MaxInt
		for kept := range uint32(2 << longest) { // a bit for each length
			if bits.OnesCount32(kept) > priorities {
				continue
			}
			rules := 0
			for prefix := range table.All(routes.IPv4) {
				rules += 1 << bits.TrailingZeros32(kept>>prefix.Bits()) // huge if no kept length will do
			}
			fewest = min(fewest, rules)
		}
		if plan := NewPlan(table, routes.IPv4, priorities); plan.MostRules != float64(fewest) {
			t.Fatalf("lengths %v give %g rules, and others %d", plan.Lengths, plan.MostRules, fewest)
		}
	})
}

func TestRealFullViewFitsSixteenPriorities(t *testing.T) {
	table, _, err := routes.Open(testenv.Data(t, "tables/ris-as3333-20260511.txt.gz"), 1)
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		plan, rules := NewPlan(table, family, 16), 0
		for _, level := range plan.Compile() {
			rules += len(level.Rules)
		}
		t.Logf("%s: %d rules", plan, rules)
		if len(plan.Lengths) != 16 || rules > table.Len(family)*12/10 {
			t.Error("want 16 priorities, and at most a fifth more rules than routes")
		}
	}
}

func TestHighestAcceptedPriority(t *testing.T) {
	for _, limit := range []int{0, 1, 2, 16, 128, 129, 65535} {
		got, err := highestAccepted(func(priority int) error {
			if priority > limit {
				return Refusal{}
			}
			return nil
		})
		if got != min(limit, maxPriorities) || (err != nil) != (limit == 0) {
			t.Errorf("with a limit of %d: %d, %v", limit, got, err)
		}
	}
	broken := errors.New("the socket broke")
	if _, err := highestAccepted(func(priority int) error { return map[bool]error{true: broken}[priority > 1] }); !errors.Is(err, broken) {
		t.Errorf("a failure passed for a limit: %v", err)
	}
}
