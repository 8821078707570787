package netconf

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fwdbench/fwdbench/internal/devlink"
)

func init() {
	register[deviceState]("device")
	register[trapGroup]("trap-group")
}

// SetDevice changes a device's settings, all or none. If that makes its ports
// anew, they get back their names and what was set on them, but not their
// indexes, addresses, neighbours, qdiscs or VLANs.
func (e *Editor) SetDevice(device devlink.Device, want devlink.Settings) error {
	return withDevlink(func(c *devlink.Client) error {
		before, err := readDeviceState(c, device)
		if err != nil {
			return err
		}
		// Each step costs Undo a reload, and the first leads all the way back.
		if !slices.ContainsFunc(e.steps, func(s step) bool { old, ok := s.(deviceState); return ok && old.Device == device }) {
			if err := e.record(before); err != nil {
				return err
			}
		}
		if err := c.Apply(device, want); err != nil {
			return errors.Join(err, before.restore(c))
		}
		return before.restorePorts(c)
	})
}

// deviceState is what a reload may take from a device and its ports.
type deviceState struct {
	Device   devlink.Device
	Settings devlink.Settings
	Ports    []devicePort
}

func readDeviceState(c *devlink.Client, device devlink.Device) (s deviceState, err error) {
	s.Device = device
	if s.Settings, err = c.Settings(device); err != nil {
		return s, err
	}
	links, err := linksOf(c, device)
	if err != nil {
		return s, err
	}
	for _, link := range links {
		port, err := readDevicePort(link)
		if err != nil {
			return s, err
		}
		s.Ports = append(s.Ports, port)
	}
	return s, nil
}

func (s deviceState) undo() error { return ifDevicePresent(s.Device, s.restore) }

func (s deviceState) restore(c *devlink.Client) error {
	if err := c.Apply(s.Device, s.Settings); err != nil {
		return fmt.Errorf("putting the old settings back: %w", err)
	}
	return s.restorePorts(c)
}

func (s deviceState) restorePorts(c *devlink.Client) error {
	if err := s.renamePorts(c); err != nil {
		return err
	}
	var errs []error
	for _, port := range s.Ports {
		errs = append(errs, port.restoreHardware(), port.restore())
	}
	return errors.Join(errs...)
}

// LiftPolicer lets a group's traps reach the CPU at any rate.
func (e *Editor) LiftPolicer(device devlink.Device, group string) error {
	return withDevlink(func(c *devlink.Client) error {
		groups, err := c.TrapGroups(device)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(groups, func(g devlink.TrapGroup) bool { return g.Name == group })
		if i < 0 || groups[i].Policer == 0 {
			return nil
		}
		if err := e.record(trapGroup{device, groups[i]}); err != nil {
			return err
		}
		return c.SetTrapGroup(device, devlink.TrapGroup{Name: group})
	})
}

type trapGroup struct {
	Device devlink.Device
	Group  devlink.TrapGroup
}

func (g trapGroup) undo() error {
	return ifDevicePresent(g.Device, func(c *devlink.Client) error { return c.SetTrapGroup(g.Device, g.Group) })
}

func withDevlink(f func(*devlink.Client) error) error {
	c, err := devlink.Dial()
	if err != nil {
		return err
	}
	defer c.Close()
	return f(c)
}

// ifDevicePresent calls f unless the device is not in this namespace.
func ifDevicePresent(device devlink.Device, f func(*devlink.Client) error) error {
	return withDevlink(func(c *devlink.Client) error {
		devices, err := c.Devices()
		if err != nil || !slices.Contains(devices, device) {
			return err
		}
		return f(c)
	})
}
