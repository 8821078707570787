package offload

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/offload/internal/flower"
	"github.com/fwdbench/fwdbench/offload/routes"
)

const (
	// maxFlowerRules caps prefix expansion at the size of mlx5's largest flow table.
	maxFlowerRules = 4 << 20

	// flowerRuleBytes is the kernel's memory for one rule, offloaded or not, rounded up.
	flowerRuleBytes = 2560
)

// compile fits the table into the priorities that the device has, and says what that cost.
func (p *flowerPath) compile(table *routes.Table) (levels []flower.Level, notes []string, err error) {
	plans := map[routes.Family]flower.Plan{}
	var rules float64
	var unable error
	for _, family := range p.router.families() {
		if table.Len(family) == 0 {
			continue
		}
		// That the device lacks one family must not cost it the other.
		if err := p.Check(family); errors.Is(err, errors.ErrUnsupported) {
			unable = err
			continue
		} else if err != nil {
			return nil, nil, err
		}
		plan := flower.NewPlan(table, family, p.priorities[family])
		if plan.Expands() && plan.MostRules > maxFlowerRules {
			return nil, nil, unsupported(fmt.Sprintf("fitting %s would take up to %.3g flower rules, and the cap is %d", plan, plan.MostRules, maxFlowerRules))
		}
		plans[family] = plan
		rules += plan.MostRules
	}
	if len(plans) == 0 {
		return nil, nil, unable
	}
	if err := checkFlowerMemory(rules); err != nil {
		return nil, nil, err
	}
	for _, family := range p.router.families() {
		plan, count := plans[family], 0
		if len(plan.Lengths) == 0 {
			continue
		}
		for _, level := range plan.Compile() {
			levels, count = append(levels, level), count+len(level.Rules)
		}
		if plan.Expands() {
			notes = append(notes, fmt.Sprintf("fitting %s took %d flower rules, %.2f a route", plan, count, float64(count)/float64(table.Len(family))))
		}
	}
	return levels, notes, nil
}

// checkFlowerMemory is needed because the kernel would sooner kill processes than refuse a rule.
func checkFlowerMemory(rules float64) error {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return err
	}
	const mib = 1 << 20
	if need, have := rules*flowerRuleBytes, float64(info.Totalram)*float64(info.Unit); need > have/2 {
		return unsupported(fmt.Sprintf("%.0f flower rules would take about %.0f MiB, over half of the router's %.0f MiB", rules, need/mib, have/mib))
	}
	return nil
}
