package flower

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// batchSize keeps a batch, and the refusal of all of it, within a socket's default buffers.
const batchSize = 64

// An Outcome says what became of a table. A route counts as held only if all its rules are.
type Outcome struct {
	Rules   int                   // that forward where they were asked to
	Held    map[routes.Family]int // routes
	Refusal error                 // the first, if any
	Took    time.Duration
}

// Install adds the rules that were compiled from the table, and reads them back.
// It goes on after a refusal, as a device may have room at another priority.
func (s *Ruleset) Install(ctx context.Context, table *routes.Table, levels []Level, nextHop func(route netip.Prefix) [6]byte) (Outcome, error) {
	// mlx5 gives its largest flow tables to the priorities that are made first.
	levels = slices.SortedStableFunc(slices.Values(levels), func(a, b Level) int { return len(b.Rules) - len(a.Rules) })

	var outcome Outcome
	start := time.Now()
	for _, level := range levels {
		for first := 0; first < len(level.Rules); first += batchSize {
			var batch [][]byte
			for i, rule := range level.Rules[first:min(first+batchSize, len(level.Rules))] {
				batch = append(batch, s.newFilter(filter{
					place: s.placeOf(level, first+i), family: level.Family, dst: rule.Prefix,
					actions: s.forwarding(level.Family, nextHop(table.At(level.Family, rule.Route))),
				}))
			}
			refusals, err := s.conn.Batch(unix.RTM_NEWTFILTER, rtnl.Create, batch)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return outcome, fmt.Errorf("adding flower rules: %w", err)
			}
			if outcome.Refusal == nil && refusals != nil {
				outcome.Refusal = Refusal(refusals[0])
			}
		}
	}
	outcome.Took = time.Since(start)

	present := map[place]bool{}
	if err := s.dump(func(at place, flags uint32) { present[at] = !s.config.Hardware || flags&flagInHW != 0 }); err != nil {
		return outcome, err
	}
	outcome.Rules, outcome.Held = s.tally(table, levels, present)
	return outcome, nil
}

func (s *Ruleset) placeOf(level Level, rule int) place {
	return place{s.layout.chain(level.Family), level.Priority, uint32(rule + 1)}
}

func (s *Ruleset) tally(table *routes.Table, levels []Level, present map[place]bool) (rules int, held map[routes.Family]int) {
	held = map[routes.Family]int{}
	for _, level := range levels {
		held[level.Family] = table.Len(level.Family)
	}
	for _, level := range levels {
		incomplete := map[int]bool{} // all of a route's rules are in one level
		for i, rule := range level.Rules {
			if present[s.placeOf(level, i)] {
				rules++
			} else {
				incomplete[rule.Route] = true
			}
		}
		held[level.Family] -= len(incomplete)
	}
	return rules, held
}
