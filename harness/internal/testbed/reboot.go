package testbed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/kexec"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/profiles"
)

const (
	// rebootTimeout lets a server panic, and come back through its firmware.
	rebootTimeout = 15 * time.Minute
	redialPause   = 2 * time.Second
	reportEvery   = time.Minute
)

// ownBoot is the kernel and command line that a host booted by itself.
var ownBoot kexec.Target

// A rebooter switches a device's host between boots by kexec. It connects for
// each call, and no bed may be open on the host meanwhile.
type rebooter struct {
	device    profiles.Device
	forbidden string // why the host may not be rebooted; empty if it may
	progress  func(string)

	warned   bool
	switched bool   // the host may be away from its own boot
	leaving  string // the ID of a boot that was told to end, until another is seen
}

func newRebooter(device profiles.Device, allowReboot bool, progress func(string)) *rebooter {
	r := &rebooter{device: device, progress: progress}
	switch {
	case device.Host == "":
		r.forbidden = "fwdbench never reboots the machine that it runs on"
	case !device.Reboot:
		r.forbidden = "the lab file says reboot: false"
	case !allowReboot:
		r.forbidden = "that needs --allow-reboot"
	}
	return r
}

// RestoreBoot brings one of the lab's hosts back to its own boot, if a killed
// run has left it in another, and reports whether it had to.
func RestoreBoot(ctx context.Context, lab *profiles.Lab, host string, allowReboot bool, progress func(string)) (bool, error) {
	if host == "" {
		return false, nil
	}
	// A run reboots a host for any one of its devices that permits it.
	permitted := slices.ContainsFunc(lab.Devices, func(d profiles.Device) bool { return d.Host == host && d.Reboot })
	return newRebooter(profiles.Device{Host: host, Reboot: permitted}, allowReboot, progress).switchTo(ctx, ownBoot)
}

func (r *rebooter) changes(boot profiles.Boot) []string {
	if r.forbidden != "" || boot.CPU != "" || boot == (profiles.Boot{}) {
		return nil
	}
	return []string{fmt.Sprintf("on %s, kexec into %s, unless that is what it runs, and back into its own boot at the end", r.device.Host, boot)}
}

// bring puts the host in the boot, unless it is there already. The error is
// errors.ErrUnsupported if it cannot or may not be put there.
func (r *rebooter) bring(ctx context.Context, boot profiles.Boot) error {
	target := kexec.Target{Kernel: boot.Kernel, Mitigations: boot.Mitigations}
	switch {
	case boot.CPU != "":
		return errs.Unsupported("a real host has the CPU that it has, and cannot be given " + boot.CPU)
	case r.device.External() && target != ownBoot:
		return errs.Unsupported("fwdbench can neither choose nor see the boot of an external router")
	case r.device.Host != "":
		_, err := r.switchTo(ctx, target)
		return err
	case target == ownBoot:
		return nil
	}
	if plan, err := kexec.Prepare(target); err != nil || plan.Needed {
		return r.refuse(target)
	}
	return nil
}

// close brings the host back, whichever run took it away.
func (r *rebooter) close(ctx context.Context) error {
	if r.forbidden != "" {
		return nil
	}
	// A host that could never be reached has been reported with its cells.
	if _, err := r.switchTo(ctx, ownBoot); err != nil && r.switched {
		return fmt.Errorf("%s may not be back in its own boot: %w", r.device.Host, err)
	}
	return nil
}

func (r *rebooter) switchTo(ctx context.Context, target kexec.Target) (rebooted bool, err error) {
	h, _, err := r.reach(ctx)
	if err != nil {
		return false, err
	}
	plan, err := agent.PlanKexec.Call(ctx, h.Agent, target)
	if err == nil && plan.Needed {
		err = r.load(ctx, h, target, plan)
	}
	// An agent that the shutdown kills fails too, so only the outcome can tell.
	exitErr := h.abandon()
	if err != nil || !plan.Needed {
		return false, err
	}

	h, boot, err := r.reach(ctx)
	if err != nil {
		return false, errors.Join(err, exitErr)
	}
	if plan.Reached(boot) {
		err = agent.AwaitStartup.Call(ctx, h.Agent, r.device.Ports)
	} else {
		err = fmt.Errorf("the boot failed, and the host came back on Linux %s with the command line %q", boot.Release, boot.Cmdline)
	}
	return true, errors.Join(h.wrap(err), h.hangUp())
}

// load commits the host to the plan, which it follows once we hang up.
func (r *rebooter) load(ctx context.Context, h *Host, target kexec.Target, plan kexec.Plan) error {
	if r.forbidden != "" {
		return r.refuse(target)
	}
	if !plan.From.Switched() { // a slip in the lab file must not cost two reboots
		if _, err := agent.Describe.Call(ctx, h.Agent, agent.DescribeRequest{Ports: r.device.Ports}); err != nil {
			return errs.Input(h.wrap(err))
		}
	}
	controller, err := kexec.Running()
	if err != nil {
		return err
	}
	r.announce(target, plan)
	// Cut short, the call would leave us not knowing whether the host goes down.
	if err := agent.Kexec.Call(context.WithoutCancel(ctx), h.Agent, agent.KexecRequest{Plan: plan, ControllerBoot: controller.ID}); err != nil {
		return h.wrap(err)
	}
	r.leaving, r.switched = plan.From.ID, true
	return nil
}

func (r *rebooter) announce(target kexec.Target, plan kexec.Plan) {
	host := r.device.Host
	if !(kexec.Boot{Cmdline: plan.Cmdline}).Switched() {
		r.progress(fmt.Sprintf("rebooting %s into its own kernel and command line", host))
		return
	}
	if !r.warned {
		r.progress(fmt.Sprintf("warning: %s will be rebooted by kexec, and its CPU mitigations will be off in the boots that ask for that", host))
		r.warned = true
	}
	r.progress(fmt.Sprintf("rebooting %s into %s", host, profiles.Boot{Kernel: plan.Kernel.Image, Mitigations: target.Mitigations}))
}

func (r *rebooter) refuse(target kexec.Target) error {
	if target == ownBoot {
		return errs.Inputf("%s is still in a boot of an earlier run, perhaps with mitigations off, and must be rebooted, but %s",
			r.device.Host, r.forbidden)
	}
	return errs.Unsupportedf("%s would have to be rebooted, but %s", HostName(r.device.Host), r.forbidden)
}

// reach connects to the host and reads its boot. It first waits out a reboot,
// even one that an interrupted call began.
func (r *rebooter) reach(ctx context.Context) (*Host, kexec.Boot, error) {
	if r.leaving == "" {
		return r.connect(ctx)
	}
	waiting, cancel := context.WithTimeout(ctx, rebootTimeout)
	defer cancel()
	report := time.Tick(reportEvery)
	var latest error
	for waiting.Err() == nil {
		h, boot, err := r.connect(waiting)
		if err == nil {
			r.leaving = ""
			return h, boot, nil
		}
		if latest == nil || waiting.Err() == nil {
			latest = err
		}
		select {
		case <-waiting.Done():
		case <-time.After(redialPause):
		case <-report: // it may be up, and refusing us
			r.progress(fmt.Sprintf("still waiting for %s: %v", r.device.Host, latest))
		}
	}
	if ctx.Err() != nil {
		return nil, kexec.Boot{}, ctx.Err()
	}
	r.leaving = ""
	return nil, kexec.Boot{}, fmt.Errorf("%s was not back %v after its kexec; a reset returns it to its own kernel: %w",
		r.device.Host, rebootTimeout, latest)
}

func (r *rebooter) connect(ctx context.Context) (*Host, kexec.Boot, error) {
	h, err := connect(ctx, r.device.Host)
	if err != nil {
		return nil, kexec.Boot{}, err
	}
	machine, err := agent.Describe.Call(ctx, h.Agent, agent.DescribeRequest{})
	boot := machine.Boot
	if err == nil && boot.ID == r.leaving {
		err = errors.New("it has not gone down")
	}
	if err != nil {
		return nil, boot, errors.Join(h.wrap(err), h.abandon())
	}
	r.switched = boot.Switched()
	return h, boot, nil
}
