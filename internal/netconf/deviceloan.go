package netconf

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/safchain/ethtool"
	"github.com/vishvananda/netns"

	"github.com/fwdbench/fwdbench/internal/devlink"
)

// errMovesAlone is for a port whose device cannot take it to another namespace.
var errMovesAlone = errors.New("its device cannot be reloaded into another namespace")

// reloadsIntoNamespaces reports whether a driver makes its ports where its devlink
// device is. Others, such as ice, accept such a reload and leave them behind.
func reloadsIntoNamespaces(driver string) bool {
	return strings.HasPrefix(driver, "mlxsw_") || strings.HasPrefix(driver, "mlx5") || driver == "netdevsim"
}

// WholeDevice returns the device with which LendDevices would lend the port, or
// says why the port would have to go alone.
func WholeDevice(port string) (device devlink.Device, err error) {
	var info ethtool.DrvInfo
	err = withEthtool(func(tool *ethtool.Ethtool) (err error) {
		info, err = tool.DriverInfo(port)
		return err
	})
	if err != nil || !reloadsIntoNamespaces(info.Driver) {
		return device, errMovesAlone
	}
	err = withDevlink(func(c *devlink.Client) error {
		if device, err = c.DeviceAt(info.BusInfo); err != nil {
			return err
		}
		if err := c.CheckReload(device); err != nil {
			return err
		}
		if err := checkSpareDevice(c, device); err != nil {
			return fmt.Errorf("all of %s would have to move, but %w", device, err)
		}
		return nil
	})
	return device, err
}

// checkSpareDevice says what a reload would destroy.
func checkSpareDevice(c *devlink.Client, device devlink.Device) error {
	if vfs, _ := filepath.Glob(filepath.Join("/sys/bus", device.Bus, "devices", device.Name, "virtfn*")); len(vfs) > 0 {
		return fmt.Errorf("it has %d virtual functions", len(vfs))
	}
	ports, err := c.Ports(device)
	if err != nil {
		return err
	}
	for _, p := range ports {
		switch {
		case p.Flavour == "pcivf" || p.Flavour == "pcisf":
			return fmt.Errorf("its port %d stands for a virtual function or a subfunction", p.Index)
		case p.Split:
			return fmt.Errorf("its port %s is split, which a reload undoes", p.Interface)
		case p.Flavour == "physical" && p.Interface == "":
			return fmt.Errorf("its port %d is in another network namespace", p.Index)
		}
	}
	links, err := linksOf(c, device)
	for _, link := range links {
		if err := checkUnused(link.Attrs().Name); err != nil {
			return err
		}
	}
	return err
}

// LendDevices is Lend, but takes each port's whole device along where
// WholeDevice allows. Only so does the borrower get its settings and its
// offloads, and some ports move in no other way.
func (e *Editor) LendDevices(pid int, ports ...string) error {
	var devices []deviceState
	var alone []string
	for _, port := range ports {
		device, err := WholeDevice(port)
		if err != nil {
			alone = append(alone, port)
			continue
		}
		if slices.ContainsFunc(devices, func(s deviceState) bool { return s.Device == device }) {
			continue
		}
		err = withDevlink(func(c *devlink.Client) error {
			state, err := readDeviceState(c, device)
			devices = append(devices, state)
			return err
		})
		if err != nil {
			return err
		}
	}
	return e.lend(pid, alone, devices)
}

// sendTo reloads the device into a namespace, with its settings. Its ports arrive down.
func (s deviceState) sendTo(namespace *os.File) error {
	if err := withDevlink(func(c *devlink.Client) error { return c.ReloadInto(s.Device, int(namespace.Fd())) }); err != nil {
		return err
	}
	return visit(namespace.Name(), func(netns.NsHandle) error {
		return withDevlink(func(c *devlink.Client) error {
			if err := c.Apply(s.Device, s.Settings); err != nil {
				return err
			}
			errs := []error{s.renamePorts(c)}
			for _, port := range s.Ports {
				errs = append(errs, port.restoreHardware())
			}
			return errors.Join(errs...)
		})
	})
}

// sendHome runs in the borrower's namespace. The old sizes go along, as the
// borrower's may be too small for the routes at home.
func (s deviceState) sendHome(home netns.NsHandle) error {
	return ifDevicePresent(s.Device, func(c *devlink.Client) error {
		return errors.Join(c.Stage(s.Device, s.Settings), c.ReloadInto(s.Device, int(home)))
	})
}
