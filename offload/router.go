// Package offload puts a route table on one of a router's forwarding paths and
// gathers the evidence of which path really forwarded.
//
// It works on the network namespace that the process runs in, and takes that
// namespace for its own: keeping it apart from real traffic is the caller's job.
package offload

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/safchain/ethtool"
	"github.com/vishvananda/netlink"

	"github.com/fwdbench/fwdbench/internal/netconf"
	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// Ports are the two ports by which a router is cabled to the tester.
type Ports struct {
	Ingress, Egress         string // the same port, if the VLANs differ
	IngressVLAN, EgressVLAN int    // 0 for untagged frames
	MTU                     int
}

// A Device identifies the hardware, real or not, behind a router's ingress port.
type Device struct {
	Driver   string
	Firmware string
	MAC      [6]byte // where the tester must send its frames

	// ForwardsInline is set where a frame is forwarded on the core that sent it,
	// unless the port's receive queues have threads of their own.
	ForwardsInline bool

	Virtual bool     // the port is software, so no figure is that of a NIC
	Notes   []string // what a reader of any figure from this device should know, as sentences
}

// A Router is a namespace set up to forward from its ingress to its egress port.
// It is not safe for concurrent use.
type Router struct {
	ports           Ports
	ingress, egress int // indexes of the interfaces that route: the ports, or their VLANs
	ingressPort     int // index of the port itself
	device          Device
	busAddress      string
	driver          driver
	devlink         *devlinkDevice // nil if there is none in this namespace
	hasIPv6         bool

	editor  netconf.Editor
	conn    *rtnl.Conn
	fib     fib
	variant Variant
	specs   []PathSpec
	paths   map[string]Path
	board   *switchboard // nil unless some path has settings
}

// Open makes a router of this namespace. Close puts everything back.
func Open(ports Ports) (*Router, error) {
	r, err := inspect(ports)
	if err != nil {
		return nil, err
	}
	if err := r.setUp(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// inspect returns a router that has changed nothing yet.
func inspect(ports Ports) (*Router, error) {
	conn, err := rtnl.Dial()
	if err != nil {
		return nil, err
	}
	r := &Router{ports: ports, conn: conn, paths: map[string]Path{}}
	r.fib.router = r
	_, err = os.Stat("/proc/sys/net/ipv6")
	r.hasIPv6 = err == nil
	if err := r.identify(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Device says what the router's ports are.
func (r *Router) Device() Device { return r.device }

// Close undoes every change that the router and its paths have made.
func (r *Router) Close() error {
	var errs []error
	for _, p := range r.paths {
		if p, ok := p.(interface{ close() error }); ok {
			errs = append(errs, p.close())
		}
	}
	if r.board != nil {
		// A device with its old sizes back might not take the table.
		errs = append(errs, r.fib.Remove(context.Background()), r.board.queues.Undo())
	}
	return errors.Join(append(errs, r.editor.Undo(), r.devlink.close(), r.conn.Close())...)
}

func (r *Router) identify() error {
	ingress, err := netlink.LinkByName(r.ports.Ingress)
	if err != nil {
		return fmt.Errorf("ingress port %s: %w", r.ports.Ingress, err)
	}
	if _, err := netlink.LinkByName(r.ports.Egress); err != nil {
		return fmt.Errorf("egress port %s: %w", r.ports.Egress, err)
	}
	copy(r.device.MAC[:], ingress.Attrs().HardwareAddr)

	info, err := driverInfo(r.ports.Ingress)
	if err != nil {
		return err
	}
	r.device.Driver, r.device.Firmware = info.Driver, info.FwVersion
	r.device.ForwardsInline = info.Driver == "veth"
	r.device.Virtual = slices.Contains([]string{"veth", "tun", "virtio_net", "rocker", "netdevsim", "vmxnet3", "hv_netvsc"}, info.Driver)
	r.busAddress, r.driver = info.BusInfo, driverFor(r)
	r.devlink, err = openDevlink(info.BusInfo)
	return err
}

func driverInfo(port string) (ethtool.DrvInfo, error) {
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return ethtool.DrvInfo{}, err
	}
	defer tool.Close()
	info, err := tool.DriverInfo(port)
	if err != nil {
		return info, fmt.Errorf("asking %s for its driver: %w", port, err)
	}
	return info, nil
}

func (r *Router) families() []routes.Family {
	if r.hasIPv6 {
		return []routes.Family{routes.IPv4, routes.IPv6}
	}
	return []routes.Family{routes.IPv4}
}
