package netconf

import (
	"errors"
	"fmt"
	"net"

	"github.com/safchain/ethtool"
	"github.com/vishvananda/netlink"
)

// SetUp brings a port up with the given MTU.
func (e *Editor) SetUp(port string, mtu int) error {
	link, err := findPort(port)
	if err != nil {
		return err
	}
	if err := e.record(linkState{port, link.Attrs().MTU, link.Attrs().Flags&net.FlagUp != 0}); err != nil {
		return err
	}
	return linkState{port, mtu, true}.apply(link)
}

type linkState struct {
	Port string
	MTU  int
	Up   bool
}

func (s linkState) apply(link netlink.Link) error {
	if link.Attrs().MTU != s.MTU {
		if err := netlink.LinkSetMTU(link, s.MTU); err != nil {
			return fmt.Errorf("setting the MTU of %s to %d: %w", s.Port, s.MTU, err)
		}
	}
	set, state := netlink.LinkSetDown, "down"
	if s.Up {
		set, state = netlink.LinkSetUp, "up"
	}
	if err := set(link); err != nil {
		return fmt.Errorf("setting %s %s: %w", s.Port, state, err)
	}
	return nil
}

func (s linkState) undo() error { return ifPresent(s.Port, s.apply) }

// SetFeature switches an offload by ethtool's long name for it, such as "rx-gro".
func (e *Editor) SetFeature(port, name string, on bool) error {
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return err
	}
	defer tool.Close()
	features, err := tool.Features(port)
	if err != nil {
		return fmt.Errorf("reading the features of %s: %w", port, err)
	}
	if err := e.record(feature{port, name, features[name]}); err != nil {
		return err
	}
	return feature{port, name, on}.apply()
}

type feature struct {
	Port, Name string
	On         bool
}

func (f feature) apply() error {
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return err
	}
	defer tool.Close()
	if err := tool.Change(f.Port, map[string]bool{f.Name: f.On}); err != nil {
		return fmt.Errorf("switching %s on %s: %w", f.Name, f.Port, err)
	}
	return nil
}

func (f feature) undo() error {
	return ifPresent(f.Port, func(netlink.Link) error { return f.apply() })
}

func findPort(name string) (netlink.Link, error) {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return nil, fmt.Errorf("port %s: %w", name, err)
	}
	return link, nil
}

// ifPresent calls f unless the port has gone, which undoes all that was done to it.
func ifPresent(port string, f func(netlink.Link) error) error {
	link, err := findPort(port)
	if errors.As(err, new(netlink.LinkNotFoundError)) {
		return nil
	}
	if err != nil {
		return err
	}
	return f(link)
}
