package offload

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/offload/internal/xdp"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// xdpFIBPath forwards in the driver, by an XDP program that asks the kernel's table.
// The attachment needs no undo record: it ends with the process that holds it.
type xdpFIBPath struct {
	*fib
	program  *xdp.Forwarder
	attached []link.Link
}

// Check attaches the program for a moment, the only sure way to know.
func (p *xdpFIBPath) Check(family routes.Family) error {
	if err := p.checkFamily(family); err != nil || p.attached != nil {
		return err
	}
	if err := p.attach(); err != nil {
		return err
	}
	return errors.Join(p.detach(), p.router.awaitLinks())
}

func (p *xdpFIBPath) Activate(ctx context.Context) error {
	if err := p.router.driver.divertToCPU(ctx); err != nil {
		return err
	}
	if err := p.attach(); err != nil {
		return err
	}
	return p.router.awaitLinks() // some drivers reset the port
}

func (p *xdpFIBPath) Deactivate(ctx context.Context) error {
	return errors.Join(p.detach(), p.router.awaitLinks(), p.router.driver.endDiversion(ctx))
}

func (p *xdpFIBPath) Counters() (Counters, error) {
	c, err := p.router.counters()
	if err != nil || p.program == nil {
		return c, err
	}
	c.XDPRedirected, c.XDPPassed, err = p.program.Verdicts()
	return c, err
}

// attach takes the egress port too: many drivers, such as virtio_net and ice,
// drop redirected frames unless that port runs XDP itself.
func (p *xdpFIBPath) attach() error {
	if err := p.load(); err != nil {
		return err
	}
	for _, port := range []int{p.router.ingress, p.router.egress} {
		if err := p.attachTo(port); err != nil {
			return errors.Join(err, p.detach())
		}
	}
	return nil
}

func (p *xdpFIBPath) load() (err error) {
	if p.program != nil {
		return nil
	}
	p.program, err = xdp.LoadFIB()
	switch {
	case errors.Is(err, os.ErrPermission) && !errors.As(err, new(*ebpf.VerifierError)):
		return unsupported("loading an XDP program needs root")
	case errors.Is(err, ebpf.ErrNotSupported):
		return unsupported("the router's kernel cannot load our XDP program: " + err.Error())
	case err != nil:
		return fmt.Errorf("loading the XDP program: %w", err)
	}
	return nil
}

// attachTo insists on the driver's own XDP. Generic XDP runs after the socket
// buffer is built, and its figures would pass for what it is not.
func (p *xdpFIBPath) attachTo(port int) error {
	attached, err := link.AttachXDP(link.XDPOptions{Program: p.program.Program(), Interface: port, Flags: link.XDPDriverMode})
	switch driver := p.router.device.Driver; {
	case errors.Is(err, unix.EOPNOTSUPP), errors.Is(err, ebpf.ErrNotSupported):
		return unsupported("the " + driver + " driver has no native XDP, or none with these port settings")
	case errors.Is(err, unix.ERANGE):
		return unsupported(fmt.Sprintf("the %s driver cannot run XDP at an MTU of %d", driver, p.router.ports.MTU))
	case err != nil:
		return fmt.Errorf("attaching XDP: %w", err)
	}
	p.attached = append(p.attached, attached)
	return nil
}

func (p *xdpFIBPath) detach() (err error) {
	for _, attached := range p.attached {
		err = errors.Join(err, attached.Close())
	}
	p.attached = nil
	return err
}

func (p *xdpFIBPath) close() error {
	if p.program == nil {
		return nil
	}
	return errors.Join(p.detach(), p.program.Close())
}
