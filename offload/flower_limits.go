package offload

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/netconf"
	"github.com/fwdbench/fwdbench/offload/internal/driver"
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
		plan := flower.NewPlan(table, family, p.priorities[p.probe(family)])
		if plan.Expands() && plan.MostRules > maxFlowerRules {
			return nil, nil, errs.Unsupportedf("fitting %s would take up to %.3g flower rules, and the cap is %d", plan, plan.MostRules, maxFlowerRules)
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
		return errs.Unsupportedf("%.0f flower rules would take about %.0f MiB, over half of the router's %.0f MiB", rules, need/mib, have/mib)
	}
	return nil
}

func (r *Router) surveyFlower() Verdict {
	terms, err := "", driver.Unsupported(r.port.Family.NoFlower)
	if ask := r.port.Family.FlowerTerms; ask != nil {
		terms, err = ask(&r.port)
	}
	if err != nil {
		return no(err.Error())
	}
	features, err := netconf.Features(r.ports.Ingress)
	if offload := features[tcOffloadFeature]; err == nil && !offload.Available && !offload.Active {
		return no(fmt.Sprintf("the %s driver has no hw-tc-offload", r.device.Driver))
	}
	if software := surveyFlowerModules(); software.Can == "no" {
		return software
	}
	if terms == "" {
		return maybe("it has hw-tc-offload, but only a run tells whether it takes rules that route")
	}
	return yes(terms)
}

// flowerModules each have a function by which they show in a kernel that has them built in.
var flowerModules = map[string]string{
	"sch_ingress": "ingress_init", "cls_flower": "fl_classify", "act_gact": "tcf_gact_act",
	"act_pedit": "tcf_pedit_act", "act_csum": "tcf_csum_act", "act_mirred": "tcf_mirred_act",
}

// surveyFlowerModules looks for the modules without having any loaded.
var surveyFlowerModules = sync.OnceValue(func() Verdict {
	var system unix.Utsname
	_ = unix.Uname(&system) // it cannot fail
	dir := filepath.Join("/lib/modules", unix.ByteSliceToString(system.Release[:]))
	loadable, _ := os.ReadFile(filepath.Join(dir, "modules.dep")) // a kernel may have no modules
	symbols := sync.OnceValue(func() []byte { b, _ := os.ReadFile("/proc/kallsyms"); return b })

	var missing []string
	for module, function := range flowerModules {
		_, err := os.Stat("/sys/module/" + module)
		if err != nil && !bytes.Contains(loadable, []byte("/"+module+".ko")) && !bytes.Contains(symbols(), []byte(" "+function+"\n")) {
			missing = append(missing, module)
		}
	}
	slices.Sort(missing)
	switch {
	case missing == nil:
		return yes("")
	case len(symbols()) == 0:
		return maybe("the kernel does not show whether it has " + strings.Join(missing, ", "))
	}
	return no("the kernel lacks " + strings.Join(missing, ", "))
})
