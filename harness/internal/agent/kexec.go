package agent

import (
	"context"
	"errors"

	"github.com/fwdbench/fwdbench/harness/internal/kexec"
	"github.com/fwdbench/fwdbench/internal/netconf"
)

// Boot returns what the agent's machine is running.
func (c *Client) Boot(ctx context.Context) (kexec.Boot, error) {
	return call[kexec.Boot](ctx, c, "Boot", None{})
}

func (s *service) Boot(_ None, boot *kexec.Boot) (err error) {
	*boot, err = kexec.Running()
	return err
}

// PlanKexec says what it would take to grant the wish, and changes nothing.
func (c *Client) PlanKexec(ctx context.Context, w kexec.Wish) (kexec.Plan, error) {
	return call[kexec.Plan](ctx, c, "PlanKexec", w)
}

func (s *service) PlanKexec(w kexec.Wish, plan *kexec.Plan) error {
	return s.do(func() (err error) {
		*plan, err = kexec.Prepare(w)
		return err
	})
}

// A KexecRequest carries a plan, and the ID of the controller's own boot.
type KexecRequest struct {
	Plan           kexec.Plan
	ControllerBoot string
}

// Kexec loads the plan's kernel. The machine starts it once the stream has
// closed and the agent has undone its changes.
func (c *Client) Kexec(ctx context.Context, plan kexec.Plan) error {
	controller, err := kexec.Running()
	if err != nil {
		return err
	}
	return order(ctx, c, "Kexec", KexecRequest{plan, controller.ID})
}

func (s *service) Kexec(r KexecRequest, _ *None) error {
	return s.do(func() error {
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
	})
}

// AwaitStartup gives a machine that has just booted time to finish, and to find its ports.
func (c *Client) AwaitStartup(ctx context.Context, ports []string) error {
	return order(ctx, c, "AwaitStartup", ports)
}

func (s *service) AwaitStartup(ports []string, _ *None) error {
	return kexec.AwaitStartup(s.ctx, ports)
}

// mayKexec keeps the machine that the controller runs on from being rebooted,
// by whatever name and from whatever container it is reached.
func mayKexec(overSSH bool, controllerBoot, agentBoot string) error {
	switch {
	case !overSSH:
		return unsupportedError("only a host that is reached over ssh can be rebooted")
	case controllerBoot == "" || agentBoot == "":
		return errors.New("without both boot IDs the host cannot be told from the machine that fwdbench runs on")
	case controllerBoot == agentBoot:
		return unsupportedError("the host is the machine that fwdbench runs on, which it never reboots; run it from another")
	}
	return nil
}

// leave is the agent's last act, after undo.
func (s *service) leave() error {
	if !s.kernelLoaded {
		return nil
	}
	return kexec.Jump()
}
