package doctor

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/host"
	"github.com/fwdbench/fwdbench/harness/result"
)

const (
	loadSample   = time.Second
	tolerableUse = 0.05 // of all CPUs' time
	shallowUsecs = 10   // to wake from; a frame is forwarded in less
)

var fixedFrequency = regexp.MustCompile(`^[\d,]+$`)

func (e *exam) cpus(m result.Machine) {
	const dir = "/sys/devices/system/cpu/"
	e.check(m.Hypervisor, Finding{
		"virtual machine", Noise, "the hypervisor sets the CPUs' speed and shares their caches, unseen",
		"measure on bare metal, or rely only on the paired differences within one run",
	})
	if m.Governor != "" {
		e.check(m.Governor != "performance" && !fixedFrequency.MatchString(m.FrequencyKHz), Finding{
			"governor", Noise, "the frequency follows the load, under the governor " + m.Governor,
			write("performance", dir+"cpufreq/policy*/scaling_governor") + ", or set tuning.frequency",
		})
	}
	if boost, ok := e.root.BoostSwitch(); ok {
		e.check(m.Boost == "on", Finding{
			"boost", Noise, "with boost on, the frequency follows the temperature and the other cores",
			write(boost.Off, "/"+boost.File) + ", or set tuning.boost to false",
		})
	}
	if m.SMT != "" {
		e.check(m.SMT == "on", Finding{
			"smt", Noise, "a core that forwards shares its caches and units with a sibling thread",
			write("off", dir+"smt/control"),
		})
	}
	if len(m.IdleStates) > 0 {
		deepest := m.IdleStates[len(m.IdleStates)-1]
		e.check(deepest.ExitUsecs > shallowUsecs, Finding{
			"idle states", Noise, fmt.Sprintf("a frame may wait %d us for a CPU to wake from %s", deepest.ExitUsecs, deepest.Name),
			fmt.Sprint("sudo cpupower idle-set --disable-by-latency ", shallowUsecs+1),
		})
	}
}

func (e *exam) load(ctx context.Context) error {
	before, err := e.root.CPUUse()
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(loadSample):
	}
	after, err := e.root.CPUUse()
	if err == nil {
		e.competition(before, after)
	}
	return err
}

func (e *exam) competition(before, after host.CPUUse) {
	e.check(after.Running("irqbalance"), Finding{
		"irqbalance", Noise, "irqbalance may move a port's interrupts during a trial", "sudo systemctl stop irqbalance",
	})
	share, ok := after.CompetingSince(before)
	if !ok {
		return
	}
	fix := "stop the other work, or measure when it is done"
	if busiest := after.BusiestSince(before); busiest != "" {
		fix += fmt.Sprintf("; the busiest program is %q", busiest)
	}
	e.check(share > tolerableUse, Finding{"load", Noise, fmt.Sprintf("other work takes %.0f%% of the CPUs' time", 100*share), fix})
}

func (e *exam) conntrack() {
	e.check(!slices.Contains([]string{"", "0"}, e.root.Text("proc/sys/net/netfilter/nf_conntrack_count")), Finding{
		"conntrack", Noise, "connections are tracked, which slows frames that are forwarded outside a run's own namespaces",
		"if you route by hand: sudo iptables -t raw -I PREROUTING -i PORT -j NOTRACK, and the same with ip6tables",
	})
}

func (e *exam) port(name string) {
	e.checkError("port "+name, Missing, host.CheckPort(name), "name an Ethernet port that 'ip link' shows on this host")
	if port, err := host.DescribePort(name); err == nil { // else said just now
		e.portSettings(port)
	}
}

func (e *exam) portSettings(p result.Port) {
	if c := p.Coalescing; c != nil {
		// Drivers refuse the parameters that they do not have.
		var changes []string
		if c.AdaptiveRX {
			changes = append(changes, "adaptive-rx off")
		}
		if c.AdaptiveRX || c.RXUsecs > 0 {
			changes = append(changes, "rx-usecs 0")
		}
		e.check(changes != nil, Finding{
			"coalescing " + p.Name, Noise, p.Name + " holds back its receive interrupts, which adds to latency",
			fmt.Sprintf("sudo ethtool -C %s %s, or set tuning.rx_usecs to 0", p.Name, strings.Join(changes, " ")),
		})
	}
	if p.Pause != nil {
		e.check(p.Pause.RX || p.Pause.TX, Finding{
			"pause frames " + p.Name, Noise, "flow control on " + p.Name + " slows the sender, and so hides loss",
			fmt.Sprintf("sudo ethtool -A %s rx off tx off, or set tuning.pause_frames to false", p.Name),
		})
	}
}
