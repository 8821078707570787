package guest

import (
	"fmt"
	"strconv"
	"strings"
)

// The values of [Machine.Device].
const (
	Rocker = "rocker" // one switch, with a port for each tap
	Virtio = "virtio" // a NIC for each tap
)

// SwitchName is what QMP calls the rocker switch.
const SwitchName = "sw1"

// deviceDrivers names the guest's module for each device.
var deviceDrivers = map[string]string{Rocker: "rocker", Virtio: "virtio_net"}

func (m Machine) checkDriver() error {
	driver := deviceDrivers[m.Device]
	if why, lacking := m.Image.Lacks[driver]; lacking && len(m.Taps) > 0 {
		return unavailable("Linux %s has no %s driver: %s", m.Image.Release, driver, why)
	}
	return nil
}

func (m Machine) portArgs(version qemuVersion) (args []string) {
	if len(m.Taps) == 0 {
		return nil
	}
	var netdevs []string
	for i, tap := range m.Taps {
		id := fmt.Sprintf("port%d", i)
		netdevs = append(netdevs, id)
		// Without the header there are no offloads, which would merge frames and bar XDP.
		args = append(args, "-netdev", fmt.Sprintf("tap,id=%s,ifname=%s,script=no,downscript=no,vnet_hdr=off", id, tap))
	}
	if m.Device == Virtio {
		return append(args, virtioArgs(netdevs)...)
	}
	return append(args, rockerArgs(netdevs, version)...)
}

// virtioArgs fills PCI slots in order, which is how the guest numbers the NICs.
func virtioArgs(netdevs []string) (args []string) {
	for _, id := range netdevs {
		args = append(args, "-device", "virtio-net-pci,romfile=,netdev="+id)
	}
	return args
}

func rockerArgs(netdevs []string, version qemuVersion) []string {
	var listed, indexed []string
	for i, id := range netdevs {
		listed = append(listed, strconv.Quote(id))
		indexed = append(indexed, fmt.Sprintf("ports[%d]=%s", i, id))
	}
	// QEMU 8.2 made array properties lists. Before it their length had to be set
	// first, and only -global is applied in a known order.
	if version.atLeast(8, 2) {
		return []string{"-device", fmt.Sprintf(`{"driver":"rocker","name":%q,"ports":[%s]}`, SwitchName, strings.Join(listed, ","))}
	}
	return []string{
		"-global", fmt.Sprintf("rocker.len-ports=%d", len(netdevs)),
		"-device", fmt.Sprintf("rocker,name=%s,%s", SwitchName, strings.Join(indexed, ",")),
	}
}
