package netconf

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/safchain/ethtool"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/devlink"
)

// A devicePort is a port that a reload will destroy and make anew.
type devicePort struct {
	portState
	Identity portIdentity

	// Each is nil if the driver does not tell.
	Channels   *channels
	Coalescing *coalescing
	Pause      *pause
}

// A portIdentity tells a device's ports apart, whatever they are called. Either
// part will do: netdevsim draws new MACs, and mlx5's labels can change with its mode.
type portIdentity struct {
	Label        string // on the front panel: "p1"
	PermanentMAC string
}

func identify(link netlink.Link) portIdentity {
	label, _ := linkAttribute(link.Attrs().Index, unix.IFLA_PHYS_PORT_NAME) // it may be going away
	return portIdentity{string(bytes.TrimRight(label, "\x00")), link.Attrs().PermHWAddr.String()}
}

func (a portIdentity) matches(b portIdentity) bool {
	if a.Label != "" && b.Label != "" {
		return a.Label == b.Label
	}
	return a.PermanentMAC == b.PermanentMAC
}

func readDevicePort(link netlink.Link) (p devicePort, err error) {
	name := link.Attrs().Name
	if p.portState, err = readPortState(name); err != nil {
		return p, err
	}
	p.Identity = identify(link)
	err = withEthtool(func(tool *ethtool.Ethtool) error {
		p.Channels = ifTold(channels{Port: name}.current(tool))
		p.Coalescing = ifTold(coalescing{Port: name}.current(tool))
		p.Pause = ifTold(pause{Port: name}.current(tool))
		return nil
	})
	return p, err
}

func ifTold[S any](setting S, err error) *S {
	if err != nil {
		return nil
	}
	return &setting
}

// restoreHardware sets what a port would have kept, had it only been moved.
func (p devicePort) restoreHardware() error {
	return ifPresent(p.Link.Port, func(link netlink.Link) error {
		var errs []error
		if !bytes.Equal(link.Attrs().HardwareAddr, p.MAC) {
			if err := netlink.LinkSetHardwareAddr(link, p.MAC); err != nil {
				errs = append(errs, fmt.Errorf("restoring the MAC address of %s: %w", p.Link.Port, err))
			}
		}
		return errors.Join(append(errs, undoIfTold(p.Channels), undoIfTold(p.Coalescing), undoIfTold(p.Pause), p.restoreFeatures())...)
	})
}

func undoIfTold[S step](old *S) error {
	if old == nil {
		return nil
	}
	return (*old).undo()
}

// linksOf lists the device's ports in this namespace.
func linksOf(c *devlink.Client, device devlink.Device) ([]netlink.Link, error) {
	ports, err := c.Ports(device)
	if err != nil {
		return nil, err
	}
	links, err := listLinks()
	if err != nil {
		return nil, fmt.Errorf("listing ports: %w", err)
	}
	return slices.DeleteFunc(links, func(link netlink.Link) bool {
		name := link.Attrs().Name
		listed := slices.ContainsFunc(ports, func(p devlink.Port) bool { return p.Interface == name })
		return !listed && link.Attrs().ParentDev != device.Name
	}), nil
}

// portPatience is how long a driver may take to make its ports, and udev to name them.
const portPatience = 30 * time.Second

// renamePorts finds the ports again and gives them their old names.
func (s deviceState) renamePorts(c *devlink.Client) error {
	for deadline := time.Now().Add(portPatience); ; time.Sleep(100 * time.Millisecond) {
		links, err := linksOf(c, s.Device)
		if err == nil {
			err = s.rename(links)
		}
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// rename goes by way of spare names, as two ports may have each other's.
func (s deviceState) rename(links []netlink.Link) error {
	identities := make([]portIdentity, len(links))
	for i, link := range links {
		identities[i] = identify(link)
	}
	misnamed := map[string]netlink.Link{}
	for _, port := range s.Ports {
		i := slices.IndexFunc(identities, port.Identity.matches)
		if i < 0 {
			return fmt.Errorf("%s came back without the port that was %s", s.Device, port.Link.Port)
		}
		if links[i].Attrs().Name != port.Link.Port {
			misnamed[port.Link.Port] = links[i]
		}
	}
	var errs []error
	for _, link := range misnamed {
		errs = append(errs, netlink.LinkSetDown(link), netlink.LinkSetName(link, fmt.Sprint("fb-", link.Attrs().Index)))
	}
	for name, link := range misnamed {
		if err := netlink.LinkSetName(link, name); err != nil {
			errs = append(errs, fmt.Errorf("giving %s its name back: %w", name, err))
		}
	}
	return errors.Join(errs...)
}
