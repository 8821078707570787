// Package offload puts a route table on one of a router's forwarding paths and
// gathers the evidence of which path really forwarded.
//
// It works on the network namespace that the process runs in, and takes that
// namespace for its own: keeping it apart from real traffic is the caller's job.
package offload

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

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
}

// A Router is a namespace set up to forward from its ingress to its egress port.
// It is not safe for concurrent use.
type Router struct {
	ports           Ports
	ingress, egress int // interface indexes
	device          Device
	driver          driver
	devlink         *devlinkDevice // nil if there is none in this namespace
	hasIPv6         bool

	editor  netconf.Editor
	conn    *rtnl.Conn
	fib     fib
	variant Variant
	paths   map[string]Path
}

// Open makes a router of this namespace. Close puts everything back.
func Open(ports Ports) (*Router, error) {
	conn, err := rtnl.Dial()
	if err != nil {
		return nil, err
	}
	r := &Router{ports: ports, conn: conn, paths: map[string]Path{}}
	r.fib.router = r
	_, err = os.Stat("/proc/sys/net/ipv6")
	r.hasIPv6 = err == nil

	for _, step := range []func() error{r.identify, r.setSysctls, r.raisePorts, r.awaitLinks, r.addNextHops} {
		if err := step(); err != nil {
			return nil, errors.Join(err, r.Close())
		}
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
	return errors.Join(append(errs, r.editor.Undo(), r.devlink.close(), r.conn.Close())...)
}

func (r *Router) identify() error {
	ingress, err := netlink.LinkByName(r.ports.Ingress)
	if err != nil {
		return fmt.Errorf("ingress port %s: %w", r.ports.Ingress, err)
	}
	egress, err := netlink.LinkByName(r.ports.Egress)
	if err != nil {
		return fmt.Errorf("egress port %s: %w", r.ports.Egress, err)
	}
	r.ingress, r.egress = ingress.Attrs().Index, egress.Attrs().Index
	copy(r.device.MAC[:], ingress.Attrs().HardwareAddr)

	tool, err := ethtool.NewEthtool()
	if err != nil {
		return err
	}
	defer tool.Close()
	info, err := tool.DriverInfo(r.ports.Ingress)
	if err != nil {
		return fmt.Errorf("asking %s for its driver: %w", r.ports.Ingress, err)
	}
	r.device.Driver, r.device.Firmware = info.Driver, info.FwVersion
	r.driver = driverFor(r)
	r.devlink, err = openDevlink(info.BusInfo)
	return err
}

// setSysctls turns forwarding on, and turns off what would add a second lookup
// to each frame. A new namespace inherits rp_filter from the host.
func (r *Router) setSysctls() error {
	in := r.ports.Ingress
	settings := [][2]string{
		{"net/ipv4/conf/" + in + "/forwarding", "1"},
		{"net/ipv4/conf/all/rp_filter", "0"},
		{"net/ipv4/conf/" + in + "/rp_filter", "0"},
		{"net/ipv4/conf/all/send_redirects", "0"},
		{"net/ipv4/conf/" + in + "/send_redirects", "0"},
	}
	if r.hasIPv6 {
		settings = append(settings,
			[2]string{"net/ipv6/conf/" + in + "/disable_ipv6", "0"},
			[2]string{"net/ipv6/conf/" + r.ports.Egress + "/disable_ipv6", "0"},
			[2]string{"net/ipv6/conf/all/forwarding", "1"},
		)
	}
	for _, s := range settings {
		if err := r.editor.SetSysctl(s[0], s[1]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Router) raisePorts() error {
	for _, port := range []struct {
		name      string
		addresses map[routes.Family]netip.Prefix
	}{{r.ports.Ingress, ingressAddress}, {r.ports.Egress, egressAddress}} {
		if err := r.editor.SetUp(port.name, r.ports.MTU); err != nil {
			return err
		}
		for _, family := range r.families() {
			if err := r.editor.AddAddress(port.name, port.addresses[family]); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitLinks waits for the carrier, which the kernel acts on with a delay.
func (r *Router) awaitLinks() error {
	deadline := time.Now().Add(30 * time.Second)
	for _, index := range []int{r.ingress, r.egress} {
		for {
			port, err := net.InterfaceByIndex(index)
			if err != nil {
				return err
			}
			if port.Flags&net.FlagRunning != 0 {
				break
			}
			if time.Now().After(deadline) {
				return fmt.Errorf("%s has no link; is the tester's port cabled and up?", port.Name)
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
	return nil
}

func (r *Router) addNextHops() error {
	for _, family := range r.families() {
		for hop := range nextHops {
			mac := hopMAC(hop)
			if err := r.editor.AddNeighbour(r.ports.Egress, hopAddress(family, hop), mac[:]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Router) families() []routes.Family {
	if r.hasIPv6 {
		return []routes.Family{routes.IPv4, routes.IPv6}
	}
	return []routes.Family{routes.IPv4}
}
