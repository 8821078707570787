package agent

import (
	"errors"

	"github.com/fwdbench/fwdbench/harness/internal/kexec"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/netconf"
)

// The calls that reboot a host.
var (
	// PlanKexec says what it would take to reach the target, and changes nothing.
	PlanKexec = query("PlanKexec", func(_ *state, t kexec.Target) (kexec.Plan, error) { return kexec.Prepare(t) })
	// Kexec loads the plan's kernel. The machine starts it once the stream has closed
	// and the agent has undone its changes.
	Kexec = command("Kexec", (*state).kexec)
	// AwaitStartup gives a machine that has just booted time to finish, and to find the ports.
	AwaitStartup = command("AwaitStartup", func(s *state, ports []string) error { return kexec.AwaitStartup(s.ctx, ports) })
)

// A KexecRequest carries a plan, and the ID of the controller's own boot.
type KexecRequest struct {
	Plan           kexec.Plan
	ControllerBoot string
}

func (s *state) kexec(r KexecRequest) error {
	running, err := kexec.Running()
	if err != nil {
		return err
	}
	if err := mayKexec(overSSH(), r.ControllerBoot, running.ID); err != nil {
		return err
	}
	if err := netconf.CheckNoPortLocked(); err != nil {
		return err
	}
	if err := r.Plan.Load(); err != nil {
		return err
	}
	s.kernelLoaded = true
	return nil
}

// mayKexec keeps the machine that the controller runs on from being rebooted,
// by whatever name and from whatever container it is reached.
func mayKexec(overSSH bool, controllerBoot, agentBoot string) error {
	switch {
	case !overSSH:
		return errs.Unsupported("only a host that is reached over ssh can be rebooted")
	case controllerBoot == "" || agentBoot == "":
		return errors.New("without both boot IDs the host cannot be told from the machine that fwdbench runs on")
	case controllerBoot == agentBoot:
		return errs.Unsupported("the host is the machine that fwdbench runs on, which it never reboots; run it from another")
	}
	return nil
}
