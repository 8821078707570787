package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/calibration"
	_ "github.com/fwdbench/fwdbench/harness/internal/measure" // so that the run has rows
	"github.com/fwdbench/fwdbench/harness/internal/mitigation"
	"github.com/fwdbench/fwdbench/harness/internal/store"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// describe returns run.json as far as it is known before anything has booted.
func (r *runner) describe() *result.Run {
	run := &result.Run{Started: time.Now().UTC()}
	for _, spec := range r.pathSpecs() {
		if run.Path(spec.Name).Name == "" {
			run.Paths = append(run.Paths, store.Path(spec))
		}
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		run.Version = build.Main.Version
	}
	for _, t := range r.tables {
		run.Tables = append(run.Tables, t.Table)
	}
	for _, d := range r.devices {
		for _, b := range d.boots {
			run.Boots = append(run.Boots, result.Boot{
				Device: d.label, Bed: d.builder.Properties().Kind, Asked: result.BootSpec(b.Boot),
				Emulated: d.builder.Properties().Guest, Counted: r.profile.CountInstructions,
			})
			for _, c := range b.cells {
				run.Cells = append(run.Cells, c.Cell)
			}
		}
	}
	return run
}

// pathSpecs lists the paths of all devices, some more than once.
func (r *runner) pathSpecs() []profiles.PathSpec {
	specs := slices.Clone(r.profile.Paths)
	if r.opts.Lab != nil {
		for _, d := range r.opts.Lab.Devices {
			specs = append(specs, d.Paths...)
		}
	}
	for _, d := range r.devices {
		for _, name := range d.paths { // a bed may give its device a path of its own
			specs = append(specs, profiles.Plain(name))
		}
	}
	return specs
}

// takeFacts records what the boot turned out to be, and fails if its figures
// could not stand under that name.
func (v *visit) takeFacts(ctx context.Context) (err error) {
	earlier := v.record.run.Boots[v.boot.index]
	now, router := earlier, v.stations[0]
	if v.bed.Generator != nil {
		now.Tester.Host = v.bed.Generator.URL()
		now.TesterPorts, err = v.describeGenerator(ctx)
	} else {
		now.Tester, now.TesterPorts, err = describeEnd(ctx, v.bed.Tester, router.TesterTX, router.TesterRX)
	}
	if err == nil && router.Agent != nil {
		now.Machine, now.Ports, err = describeEnd(ctx, router.Agent, router.Ports.Ingress, router.Ports.Egress)
	}
	if err != nil {
		return err
	}
	if now.Bed == "vm" {
		if now.Host, err = os.Hostname(); err != nil {
			return err
		}
	}
	now.Driver, now.Firmware, now.Cores = router.device.Driver, router.device.Firmware, v.bed.Cores
	now.CPU, now.Emulated = cmp.Or(v.bed.CPU, now.CPU), v.bed.Emulated

	if slices.ContainsFunc(v.boot.cells, func(c *cell) bool { return len(c.done) > 0 }) {
		if identity(now) != identity(earlier) {
			return fmt.Errorf("the router is now %s, but was %s in earlier rounds; start a new run", identity(now), identity(earlier))
		}
		return nil
	}
	if now.Calibration, err = v.calibrate(ctx); err != nil {
		return err
	}
	if err := v.record.setBoot(v.boot.index, now); err != nil {
		return err
	}
	if setting := v.boot.Parameters(); setting != "" {
		if why := mitigation.Ignored(setting, now.Cmdline, now.Kernel, now.KernelLog); why != "" {
			return unsupported(why)
		}
	}
	return nil
}

func describeEnd(ctx context.Context, c *agent.Client, in, out string) (result.Machine, []result.Port, error) {
	request := agent.DescribeRequest{Machine: true}
	if in != "" {
		request.Ports = slices.Compact([]string{in, out})
	}
	d, err := agent.Describe.Call(ctx, c, request)
	return d.Machine, d.Ports, err
}

// identity is what must be the same in all rounds of a boot.
func identity(b result.Boot) string {
	return fmt.Sprintf("%s (Linux %s, %s, %s, %s %s)", b.Host, b.Kernel, b.Mitigations, b.CPU, b.Driver, b.Firmware)
}

// calibrate measures the tester where the bed has a direct link. A lab's takes a
// cable, so there it returns what "fwdbench calibrate" stored, if anything.
func (v *visit) calibrate(ctx context.Context) (*result.Calibration, error) {
	if router := v.stations[0]; v.opts.Lab != nil && v.bed.Generator == nil {
		stored, err := calibration.Load(v.opts.Lab.Tester.Host, router.TesterTX, router.TesterRX)
		if stored == nil {
			return nil, err
		}
		return store.Calibration(stored.Calibration), nil
	}
	if v.bed.DirectTX == "" || v.bed.Emulated || !slices.ContainsFunc(v.cells, func(c *cell) bool { return c.FrameSize > 0 }) {
		return nil, nil
	}
	v.step("calibrating the tester")
	measured, err := agent.Calibrate.Call(ctx, v.bed.Tester, trafficgen.Workload{Streams: []trafficgen.Config{{TX: v.bed.DirectTX, RX: v.bed.DirectRX}}})
	return store.Calibration(measured), err
}
