package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/otg"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/profiles"
)

// labDevice builds the beds of one device of a lab. The ports of the tester and
// of the router each move into a namespace of their own, where no table can
// capture a host's traffic and no frame has another way out.
type labDevice struct {
	profiles.Device
	testerHost string
	gatewayMAC [6]byte // of an external router
	rebooter   *rebooter
	progress   func(string)
}

// ForDevice returns the builder for one of the lab's devices. It touches no machine.
func ForDevice(lab *profiles.Lab, device profiles.Device, allowReboot bool, progress func(string)) (Builder, error) {
	d := &labDevice{Device: device, testerHost: lab.Tester.Host, rebooter: newRebooter(device, allowReboot, progress), progress: progress}
	cables := 2
	if d.VLANs != nil {
		cables = 1
	}
	if len(d.TesterPorts) != cables || !d.external() && len(d.Ports) != cables {
		return nil, errs.Inputf("%s: the tester and the router need two ports each, or one each and two VLANs", d.Label)
	}
	if d.external() {
		mac, err := net.ParseMAC(d.GatewayMAC)
		if err != nil {
			return nil, errs.Inputf("%s: gateway_mac: %w", d.Label, err)
		}
		copy(d.gatewayMAC[:], mac)
	}
	if t := lab.Tester; t.OTG != "" {
		return otgDevice{d, otg.New(t.OTG, t.OTGInsecure, progress)}, nil
	}
	return d, nil
}

// last is the port that frames come back by: the first again, if there is only one.
func last(ports []string) string { return ports[len(ports)-1] }

func (d *labDevice) external() bool { return d.External() }

// apart reports whether the router is ours to set up, and on another host than the tester.
func (d *labDevice) apart() bool { return !d.external() && d.Host != d.testerHost }

func (d *labDevice) Kind() string {
	if d.apart() {
		return "ssh"
	}
	return "ports"
}

func (*labDevice) SideBySide() bool { return false }

func (d *labDevice) Changes(o Order) []string {
	lend := func(host string, ports []string, use string) string {
		return fmt.Sprintf("on %s, move %s into a private network namespace, bring them up with MTU %d and %s there",
			HostName(host), strings.Join(ports, " and "), o.MTU, use)
	}
	changes := append(d.tuningChanges(o.Tuning), lend(d.testerHost, d.TesterPorts, "send frames"))
	if !d.external() {
		changes = append(changes, lend(d.Host, d.Ports, "set addresses, sysctls and routes"),
			"on "+HostName(d.Host)+", if the device is an mlxsw or mlx5, reload it whole, with all its ports, to move it and to apply settings")
	}
	return append(changes, d.rebooter.changes(o.Boot)...)
}

func (d *labDevice) Open(ctx context.Context, o Order) (*Bed, error) {
	if o.Routers != 1 {
		return nil, errors.New("a device of a lab is one router")
	}
	if err := d.rebooter.bring(ctx, o.Boot); err != nil {
		return nil, err
	}
	return build(func(b *Bed) error {
		tester, router, err := d.claimHosts(ctx, b)
		if err != nil {
			return err
		}
		if err := d.tune(ctx, tester, router, o.Tuning); err != nil {
			return err
		}
		b.Routers = []*Router{d.cabled()}
		if err := d.openTester(ctx, b, tester, o); err != nil {
			return err
		}
		if d.external() {
			return tester.blame(b.Tester.AwaitLinks(ctx, d.TesterPorts))
		}
		return d.openRouter(ctx, b, router, o)
	})
}

// cabled returns the router as the tester sees it.
func (d *labDevice) cabled() *Router {
	r := &Router{TesterTX: d.TesterPorts[0], TesterRX: last(d.TesterPorts), GatewayMAC: d.gatewayMAC}
	if len(d.VLANs) == 2 {
		r.Ports.IngressVLAN, r.Ports.EgressVLAN = d.VLANs[0], d.VLANs[1]
	}
	return r
}

// Inspect implements Lab.
func (d *labDevice) Inspect(ctx context.Context) error {
	b, err := build(func(b *Bed) error {
		_, _, err := d.claimHosts(ctx, b)
		return err
	})
	if err != nil {
		return err
	}
	return b.Close()
}

// NoReboots implements Lab.
func (d *labDevice) NoReboots() string { return d.rebooter.forbidden }

func (d *labDevice) Close(ctx context.Context) error { return d.rebooter.close(ctx) }

// claimHosts has both machines' consent before either is changed.
func (d *labDevice) claimHosts(ctx context.Context, b *Bed) (tester, router *Host, err error) {
	claim := func(name string, ports []string) (*Host, error) {
		h, err := Connect(ctx, name)
		if err != nil {
			return nil, err
		}
		b.closers = append(b.closers, h.Close)
		return h, h.claim(ctx, ports, d.progress)
	}
	if !d.apart() {
		tester, err = claim(d.testerHost, slices.Concat(d.TesterPorts, d.Ports))
		return tester, tester, err
	}
	if tester, err = claim(d.testerHost, d.TesterPorts); err == nil {
		router, err = claim(d.Host, d.Ports)
	}
	return tester, router, err
}

func (d *labDevice) openTester(ctx context.Context, b *Bed, h *Host, o Order) error {
	tx, rx := d.TesterPorts[0], last(d.TesterPorts)
	receiver, err := h.InspectPort(ctx, rx)
	if err != nil {
		return h.blame(err)
	}
	if b.Tester, _, err = h.isolate(ctx, d.TesterPorts); err != nil {
		return err
	}
	return h.blame(b.Tester.RaisePorts(ctx,
		agent.TesterPort{Name: tx, MTU: o.MTU},
		agent.TesterPort{Name: rx, MTU: o.MTU, GRO: receiver.Veth}))
}

func (d *labDevice) openRouter(ctx context.Context, b *Bed, h *Host, o Order) error {
	r := b.Routers[0]
	r.Ports.Ingress, r.Ports.Egress, r.Ports.MTU = d.Ports[0], last(d.Ports), o.MTU
	ingress, err := h.InspectPort(ctx, r.Ports.Ingress)
	if err != nil {
		return h.blame(err)
	}
	// With more queues, their interrupts and the hash of the frames decide.
	if ingress.Veth || ingress.RXQueues == 1 {
		b.Cores = 1
	}
	r.Host = h
	if err := h.NoteQueues(ctx, d.Ports); err != nil {
		return h.blame(err)
	}
	if r.Agent, r.PID, err = h.isolateRouter(ctx, d.Ports); err != nil {
		return err
	}
	return d.pinIRQs(ctx, h, r.Agent, o)
}
