package offload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/netdev"
	"github.com/fwdbench/fwdbench/offload/internal/xdp"
)

const (
	nativeXDP  = "native"
	genericXDP = "generic"
)

// xdpOptions are those of every XDP kind. Without a mode, it is native if the driver has that.
var xdpOptions = map[string][]string{"mode": {nativeXDP, genericXDP}}

// An xdpHook runs a forwarder on the router's ports, for either XDP path. The
// attachment needs no undo record: it ends with the process that holds it.
type xdpHook struct {
	router   *Router
	program  *xdp.Forwarder
	asked    string // the mode in the options, if any
	mode     string // empty until the first attachment has found it out
	attached []link.Link
}

func newXDPHook(r *Router, spec PathSpec) xdpHook {
	return xdpHook{router: r, asked: spec.Options["mode"]}
}

// load replaces the forwarder.
func (h *xdpHook) load(forwarder func() (*xdp.Forwarder, error)) (err error) {
	if ports := h.router.ports; ports.IngressVLAN != 0 || ports.EgressVLAN != 0 {
		return errs.Unsupported("the XDP forwarders need two untagged ports: most drivers strip VLAN tags before XDP sees them")
	}
	if err := h.close(); err != nil {
		return err
	}
	h.program, err = forwarder()
	switch {
	case errors.Is(err, os.ErrPermission) && !errors.As(err, new(*ebpf.VerifierError)):
		return errs.Unsupported("loading an XDP program needs root")
	case errors.Is(err, ebpf.ErrNotSupported):
		return errs.Unsupported("the router's kernel cannot load our XDP program: " + err.Error())
	case err != nil && !errors.Is(err, errors.ErrUnsupported):
		return fmt.Errorf("loading the XDP program: %w", err)
	}
	return err
}

// findMode attaches the forwarder for a moment, the only sure way to know.
func (h *xdpHook) findMode() error {
	if h.mode != "" {
		return nil
	}
	mode := cmp.Or(h.asked, nativeXDP)
	err := h.attach(mode)
	if mode == nativeXDP && (errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, ebpf.ErrNotSupported)) {
		if h.asked == nativeXDP {
			return errs.Unsupported(h.noNativeMode())
		}
		mode, err = genericXDP, h.attach(genericXDP)
	}
	if errors.Is(err, unix.ERANGE) {
		return errs.Unsupportedf("the %s driver cannot run XDP at an MTU of %d", h.router.device.Driver, h.router.ports.MTU)
	}
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.ENOMEM) {
		return errs.Unsupportedf("the %s driver has too few queues for XDP (%v); try other queues in the path's settings", h.router.device.Driver, err)
	}
	if err != nil {
		return err
	}
	h.mode = mode
	return errors.Join(h.detach(), h.router.awaitLinks())
}

// describe adds the mode, and makes sure that generic XDP cannot pass for native.
func (h *xdpHook) describe(installed Installed) Installed {
	installed.XDPMode = h.mode
	if h.mode == genericXDP {
		why := h.noNativeMode()
		if h.asked == genericXDP {
			why = "the path's options ask for that"
		}
		installed.Notes = append(slices.Clip(installed.Notes), "XDP ran in generic mode, after the socket buffer was built: "+why)
	}
	return installed
}

func (h *xdpHook) noNativeMode() string {
	return "the " + h.router.device.Driver + " driver has no native XDP, or none with these port settings"
}

func (h *xdpHook) Activate(ctx context.Context) error {
	if h.program == nil || h.mode == "" {
		return errors.New("the path holds no table")
	}
	if err := h.router.port.Divert(ctx); err != nil {
		return err
	}
	if err := h.attach(h.mode); err != nil {
		return err
	}
	return h.router.awaitLinks() // some drivers reset the port
}

func (h *xdpHook) Deactivate(ctx context.Context) error {
	return errors.Join(h.detach(), h.router.awaitLinks(), h.router.port.EndDiversion(ctx))
}

func (h *xdpHook) Counters() (Counters, error) {
	c, err := h.router.counters()
	if err != nil || h.program == nil {
		return c, err
	}
	c.XDPRedirected, c.XDPPassed, err = h.program.Verdicts()
	return c, err
}

// attach takes the egress port too in native mode: many drivers, such as virtio_net
// and ice, drop redirected frames unless that port runs XDP itself.
func (h *xdpHook) attach(mode string) error {
	ports, flags := []int{h.router.ingress, h.router.egress}, link.XDPDriverMode
	if mode == genericXDP {
		ports, flags = ports[:1], link.XDPGenericMode
	}
	for _, port := range ports {
		attached, err := link.AttachXDP(link.XDPOptions{Program: h.program.Program(), Interface: port, Flags: flags})
		if err != nil {
			return errors.Join(fmt.Errorf("attaching %s XDP: %w", mode, err), h.detach())
		}
		h.attached = append(h.attached, attached)
	}
	return nil
}

func (h *xdpHook) detach() (err error) {
	for _, attached := range h.attached {
		err = errors.Join(err, attached.Close())
	}
	h.attached = nil
	return err
}

func (h *xdpHook) close() error {
	if h.program == nil {
		return nil
	}
	err := errors.Join(h.detach(), h.program.Close())
	h.program = nil
	return err
}

func (r *Router) surveyXDP() Verdict {
	switch features, err := netdev.XDP(r.port.Index); {
	case errors.Is(err, errors.ErrUnsupported):
		return yes("native or generic: kernels before 6.3 do not tell")
	case err != nil:
		return maybe(err.Error())
	case features.Has(netdev.XDPBasic | netdev.XDPRedirect):
		return yes("native")
	}
	return yes("generic only: the driver has no native XDP that redirects")
}
