package devlink

import (
	"fmt"
	"slices"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/nlattr"
)

// A Device is a NIC's PCI function or a whole switch.
type Device struct {
	Bus  string `json:"bus"`  // "pci"
	Name string `json:"name"` // "0000:03:00.0"
}

func (d Device) String() string { return d.Bus + "/" + d.Name }

func deviceIn(a nlattr.Attrs) Device {
	return Device{a.Text(unix.DEVLINK_ATTR_BUS_NAME), a.Text(unix.DEVLINK_ATTR_DEV_NAME)}
}

// Devices lists the devices of the namespace. A port that was moved here alone
// has left its device behind.
func Devices() ([]Device, error) {
	answers, err := Device{}.execute(unix.DEVLINK_CMD_GET, netlink.Dump, nil)
	if err != nil {
		return nil, fmt.Errorf("listing devlink devices: %w", err)
	}
	var devices []Device
	for _, a := range answers {
		devices = append(devices, deviceIn(a))
	}
	return devices, nil
}

// DeviceAt finds a device by the bus address that ethtool gives for its ports.
// Their devlink ports are no guide: mlx5 hangs those on an auxiliary device,
// which has neither eswitch nor parameters.
func DeviceAt(address string) (Device, error) {
	devices, err := Devices()
	if err != nil {
		return Device{}, err
	}
	if i := slices.IndexFunc(devices, func(d Device) bool { return d.Name == address }); i >= 0 {
		return devices[i], nil
	}
	return Device{}, errs.Unsupportedf("it has no devlink device in this network namespace")
}

// A Port is one of a device's, and need not have a network interface.
type Port struct {
	Index     uint32
	Flavour   string // "physical", "cpu", "pcipf", "pcivf", ...
	Interface string // empty if it has none in this namespace
	Split     bool   // it is one lane of a breakout cable
}

// Ports lists the device's ports.
func (d Device) Ports() ([]Port, error) {
	return list(d, "ports", unix.DEVLINK_CMD_PORT_GET, func(a nlattr.Attrs) Port {
		return Port{
			Index:     uint32(a.Uint(unix.DEVLINK_ATTR_PORT_INDEX)),
			Flavour:   word(a.Uint(unix.DEVLINK_ATTR_PORT_FLAVOUR), "physical", "cpu", "dsa", "pcipf", "pcivf", "virtual", "unused", "pcisf"),
			Interface: a.Text(unix.DEVLINK_ATTR_PORT_NETDEV_NAME),
			Split:     a.Get(unix.DEVLINK_ATTR_PORT_SPLIT_GROUP) != nil,
		}
	})
}

// Info identifies a device and its firmware. Versions go by name, such as "fw.psid".
type Info struct {
	Driver  string            `json:"driver"`
	Serial  string            `json:"serial_number,omitempty"`
	Fixed   map[string]string `json:"fixed,omitempty"`
	Running map[string]string `json:"running,omitempty"`
	Stored  map[string]string `json:"stored,omitempty"` // to run after the next reset
}

// Info asks the device what it is.
func (d Device) Info() (Info, error) {
	a, err := d.get("versions", unix.DEVLINK_CMD_INFO_GET)
	versions := func(kind uint16) map[string]string {
		versions := map[string]string{}
		for _, v := range a.Each(kind) {
			versions[v.Text(unix.DEVLINK_ATTR_INFO_VERSION_NAME)] = v.Text(unix.DEVLINK_ATTR_INFO_VERSION_VALUE)
		}
		return versions
	}
	return Info{
		Driver:  a.Text(unix.DEVLINK_ATTR_INFO_DRIVER_NAME),
		Serial:  a.Text(unix.DEVLINK_ATTR_INFO_SERIAL_NUMBER),
		Fixed:   versions(unix.DEVLINK_ATTR_INFO_VERSION_FIXED),
		Running: versions(unix.DEVLINK_ATTR_INFO_VERSION_RUNNING),
		Stored:  versions(unix.DEVLINK_ATTR_INFO_VERSION_STORED),
	}, err
}

// The modes of a device's embedded switch.
const (
	Legacy    = "legacy"
	Switchdev = "switchdev"
)

var eswitchModes = []string{unix.DEVLINK_ESWITCH_MODE_LEGACY: Legacy, unix.DEVLINK_ESWITCH_MODE_SWITCHDEV: Switchdev}

// Eswitch returns the mode of the embedded switch. Even asking needs root.
func (d Device) Eswitch() (string, error) {
	a, err := d.get("eswitch mode", unix.DEVLINK_CMD_ESWITCH_GET)
	if err != nil {
		return "", err
	}
	if a.Get(unix.DEVLINK_ATTR_ESWITCH_MODE) == nil {
		return "", errs.Unsupportedf("%s has no eswitch", d)
	}
	return word(a.Uint(unix.DEVLINK_ATTR_ESWITCH_MODE), eswitchModes...), nil
}

func (d Device) setEswitch(mode string) error {
	number := slices.Index(eswitchModes, mode)
	if number < 0 {
		return fmt.Errorf("no eswitch mode is called %q", mode)
	}
	return d.set("setting the eswitch to "+mode, unix.DEVLINK_CMD_ESWITCH_SET, func(e *netlink.AttributeEncoder) {
		e.Uint16(unix.DEVLINK_ATTR_ESWITCH_MODE, uint16(number))
	})
}

// CheckReload says why the device cannot be reloaded, without trying: the kernel
// keeps statistics only for the kinds of reload that the driver has.
func (d Device) CheckReload() error {
	a, err := d.get("state", unix.DEVLINK_CMD_GET)
	if err != nil {
		return err
	}
	for _, kind := range a.Each(unix.DEVLINK_ATTR_DEV_STATS, unix.DEVLINK_ATTR_RELOAD_STATS, unix.DEVLINK_ATTR_RELOAD_ACTION_INFO) {
		if kind.Uint(unix.DEVLINK_ATTR_RELOAD_ACTION) == unix.DEVLINK_RELOAD_ACTION_DRIVER_REINIT {
			return nil
		}
	}
	return errs.Unsupportedf("the driver of %s cannot reload it", d)
}

// ReloadInto starts the driver afresh in the network namespace that the file
// descriptor refers to. The ports come back with new names and indexes, down and bare.
func (d Device) ReloadInto(namespace int) error {
	return d.set("reloading into another namespace", unix.DEVLINK_CMD_RELOAD, func(e *netlink.AttributeEncoder) {
		e.Uint32(unix.DEVLINK_ATTR_NETNS_FD, uint32(namespace))
	})
}

func (d Device) reload() error { return d.set("reloading", unix.DEVLINK_CMD_RELOAD, nil) }

// reloadFailed reports whether the last reload left the device without its driver.
func (d Device) reloadFailed() (bool, error) {
	a, err := d.get("state", unix.DEVLINK_CMD_GET)
	return a.Uint(unix.DEVLINK_ATTR_RELOAD_FAILED) != 0, err
}

// A Reporter watches over one part of a device, such as its firmware.
type Reporter struct {
	Name               string // "fw", or "1/tx" for that of port 1
	Healthy            bool
	Errors, Recoveries uint64
}

// Health lists the reporters of the device and of its ports.
func (d Device) Health() ([]Reporter, error) {
	return list(d, "health", unix.DEVLINK_CMD_HEALTH_REPORTER_GET, func(outer nlattr.Attrs) Reporter {
		a := outer.Get(unix.DEVLINK_ATTR_HEALTH_REPORTER)
		r := Reporter{
			Name:       a.Text(unix.DEVLINK_ATTR_HEALTH_REPORTER_NAME),
			Healthy:    a.Uint(unix.DEVLINK_ATTR_HEALTH_REPORTER_STATE) == 0,
			Errors:     a.Uint(unix.DEVLINK_ATTR_HEALTH_REPORTER_ERR_COUNT),
			Recoveries: a.Uint(unix.DEVLINK_ATTR_HEALTH_REPORTER_RECOVER_COUNT),
		}
		if outer.Get(unix.DEVLINK_ATTR_PORT_INDEX) != nil {
			r.Name = fmt.Sprintf("%d/%s", outer.Uint(unix.DEVLINK_ATTR_PORT_INDEX), r.Name)
		}
		return r
	})
}
