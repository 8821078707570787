package testbed

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/harness/internal/kexec"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/profiles"
)

// ownBoot is the wish for the kernel and command line that a host booted by itself.
var ownBoot kexec.Wish

// A rebooter switches a device's host between boots by kexec. It connects for
// each call, and no bed may be open on the host meanwhile.
type rebooter struct {
	device    profiles.Device
	forbidden string // why the host may not be rebooted; empty if it may
	progress  func(string)

	warned   bool
	borrowed bool   // the host may be away from its own boot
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
	return newRebooter(profiles.Device{Host: host, Reboot: permitted}, allowReboot, progress).grant(ctx, ownBoot)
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
	wish := kexec.Wish{Kernel: boot.Kernel, Mitigations: boot.Mitigations}
	switch {
	case boot.CPU != "":
		return unsupportedBoot("a real host has the CPU that it has, and cannot be given " + boot.CPU)
	case r.device.External() && wish != ownBoot:
		return unsupportedBoot("fwdbench can neither choose nor see the boot of an external router")
	case r.device.Host != "":
		_, err := r.grant(ctx, wish)
		return err
	case wish == ownBoot:
		return nil
	}
	if plan, err := kexec.Prepare(wish); err != nil || plan.Needed {
		return r.refuse(wish)
	}
	return nil
}

// close brings the host back, whichever run took it away.
func (r *rebooter) close(ctx context.Context) error {
	if r.forbidden != "" {
		return nil
	}
	// A host that could never be reached has been reported with its cells.
	if _, err := r.grant(ctx, ownBoot); err != nil && r.borrowed {
		return fmt.Errorf("%s may not be back in its own boot: %w", r.device.Host, err)
	}
	return nil
}

func (r *rebooter) grant(ctx context.Context, wish kexec.Wish) (rebooted bool, err error) {
	h, _, err := r.reach(ctx)
	if err != nil {
		return false, err
	}
	plan, err := h.PlanKexec(ctx, wish)
	if err == nil && plan.Needed {
		err = r.load(ctx, h, wish, plan)
	}
	// An agent that the shutdown kills fails too, so only the outcome can tell.
	lastWord := h.abandon()
	if err != nil || !plan.Needed {
		return false, err
	}

	h, boot, err := r.reach(ctx)
	if err != nil {
		return false, errors.Join(err, lastWord)
	}
	if plan.Reached(boot) {
		err = h.AwaitStartup(ctx, r.device.Ports)
	} else {
		err = fmt.Errorf("the boot failed, and the host came back on Linux %s with the command line %q", boot.Release, boot.Cmdline)
	}
	return true, errors.Join(h.blame(err), h.hangUp())
}

// load commits the host to the plan, which it follows once we hang up.
func (r *rebooter) load(ctx context.Context, h *Host, wish kexec.Wish, plan kexec.Plan) error {
	if r.forbidden != "" {
		return r.refuse(wish)
	}
	if !plan.From.Borrowed() { // a slip in the lab file must not cost two reboots
		for _, port := range r.device.Ports {
			if _, err := h.InspectPort(ctx, port); err != nil {
				return errs.Input(h.blame(err))
			}
		}
	}
	r.announce(wish, plan)
	// Cut short, the call would leave us not knowing whether the host goes down.
	if err := h.Kexec(context.WithoutCancel(ctx), plan); err != nil {
		return h.blame(err)
	}
	r.leaving, r.borrowed = plan.From.ID, true
	return nil
}

func (r *rebooter) announce(wish kexec.Wish, plan kexec.Plan) {
	host := r.device.Host
	if !(kexec.Boot{Cmdline: plan.Cmdline}).Borrowed() {
		r.progress(fmt.Sprintf("rebooting %s into its own kernel and command line", host))
		return
	}
	if !r.warned {
		r.progress(fmt.Sprintf("warning: %s will be rebooted by kexec, and its CPU mitigations will be off in the boots that ask for that", host))
		r.warned = true
	}
	r.progress(fmt.Sprintf("rebooting %s into %s", host, profiles.Boot{Kernel: plan.Kernel.Image, Mitigations: wish.Mitigations}))
}

func (r *rebooter) refuse(wish kexec.Wish) error {
	if wish == ownBoot {
		return errs.Inputf("%s is still in a boot of an earlier run, perhaps with mitigations off, and must be rebooted, but %s",
			r.device.Host, r.forbidden)
	}
	return unsupportedBoot(fmt.Sprintf("%s would have to be rebooted, but %s", HostName(r.device.Host), r.forbidden))
}

type unsupportedBoot = errs.Unsupported
