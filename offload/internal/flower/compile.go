// Package flower compiles a route table into tc flower rules, and installs them.
//
// Flower has no longest-prefix match, so each prefix length gets a priority of
// its own, the longest first. Each family has a chain of such rules. Frames reach
// them through a gate of four rules in chain 0, which is all that has to change
// for the kernel to get the frames instead.
package flower

import (
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/fwdbench/fwdbench/offload/routes"
)

// A Level is the rules of one priority. They have one length, so none overlap.
type Level struct {
	Family   routes.Family
	Priority int // from 1, which is tried first
	Rules    []Rule
}

// A Rule forwards a prefix as a route would that is, or covers, that prefix.
type Rule struct {
	Prefix netip.Prefix
	Route  int // its index among the table's routes of the family
}

// A Plan says which prefix lengths the rules of one family will have.
type Plan struct {
	Lengths      []int   // ascending
	TableLengths int     // how many the routes have
	MostRules    float64 // a bound: rules that longer routes shadow are left out

	table  *routes.Table
	family routes.Family
}

// NewPlan fits a family's routes into at least one priority. If they have more
// lengths than there are priorities, it keeps those that give the fewest rules when
// every other route is expanded to the next longer one. This is Srinivasan and
// Varghese's controlled prefix expansion.
func NewPlan(table *routes.Table, family routes.Family, priorities int) Plan {
	var count [129]float64
	for prefix := range table.All(family) {
		count[prefix.Bits()]++
	}
	var lengths []int
	for length, n := range count {
		if n > 0 {
			lengths = append(lengths, length)
		}
	}

	// best[i] serves lengths[:i], with one more priority in each round.
	best := make([]Plan, len(lengths)+1)
	for i := range lengths {
		best[i+1].MostRules = math.Inf(1)
	}
	for range min(priorities, len(lengths)) {
		for end := len(lengths); end > 0; end-- {
			kept, rules := lengths[end-1], 0.0
			for start := end - 1; start >= 0; start-- {
				rules += math.Ldexp(count[lengths[start]], kept-lengths[start])
				if total := best[start].MostRules + rules; total < best[end].MostRules {
					best[end] = Plan{Lengths: append(slices.Clip(best[start].Lengths), kept), MostRules: total}
				}
			}
		}
	}
	plan := best[len(lengths)]
	plan.TableLengths, plan.table, plan.family = len(lengths), table, family
	return plan
}

// Expands reports whether some routes become several rules.
func (p Plan) Expands() bool { return len(p.Lengths) < p.TableLengths }

func (p Plan) String() string {
	return fmt.Sprintf("%d %s routes of %d lengths in %d priorities", p.table.Len(p.family), p.family, p.TableLengths, len(p.Lengths))
}

// Compile makes the rules. The caller must have found MostRules affordable.
func (p Plan) Compile() []Level {
	levels := make([]Level, len(p.Lengths))
	for i := range p.table.Len(p.family) {
		route := p.table.At(p.family, i)
		at, _ := slices.BinarySearch(p.Lengths, route.Bits())
		levels[at].Rules = expand(levels[at].Rules, Rule{route, i}, p.Lengths[at])
	}
	for i := range levels {
		levels[i].Family, levels[i].Priority = p.family, len(levels)-i
		if p.Expands() {
			levels[i].Rules = dropShadowed(levels[i].Rules)
		}
	}
	return levels
}

// expand appends the rules of that length which together cover r.
func expand(rules []Rule, r Rule, length int) []Rule {
	bit := r.Prefix.Bits()
	if bit == length {
		return append(rules, r)
	}
	b := r.Prefix.Addr().AsSlice()
	b[bit/8] |= 0x80 >> (bit % 8)
	upper, _ := netip.AddrFromSlice(b)
	rules = expand(rules, Rule{netip.PrefixFrom(r.Prefix.Addr(), bit+1), r.Route}, length)
	return expand(rules, Rule{netip.PrefixFrom(upper, bit+1), r.Route}, length)
}

// dropShadowed keeps the longest route's rule for each prefix. Of two routes that
// overlap, the longer comes later in the table.
func dropShadowed(rules []Rule) []Rule {
	slices.SortFunc(rules, func(a, b Rule) int {
		if c := a.Prefix.Addr().Compare(b.Prefix.Addr()); c != 0 {
			return c
		}
		return b.Route - a.Route
	})
	return slices.CompactFunc(rules, func(a, b Rule) bool { return a.Prefix == b.Prefix })
}
