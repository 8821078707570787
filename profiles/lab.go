package profiles

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// External is the path of a router that someone else has configured.
const External = "external"

// A Lab says where to measure: a tester, and the devices that take turns on it.
// Its JSON keys are those of the YAML file.
type Lab struct {
	Tester  Tester   `json:"tester"`
	Devices []Device `json:"devices"`
}

// A Tester is the machine that sends the frames and gets them back.
type Tester struct {
	Host string `json:"host,omitempty"` // an ssh destination; empty for this machine

	// OTG is the URL of an Open Traffic Generator, which then is the tester.
	OTG         string `json:"otg,omitempty"`
	OTGInsecure bool   `json:"otg_insecure,omitempty"` // its certificate is not checked
}

// A Device is a router and its cabling. One whose path is External has a
// GatewayMAC, and neither Host nor Ports.
type Device struct {
	Label       string     `json:"label"`
	Host        string     `json:"host,omitempty"`        // an ssh destination; empty for this machine
	Ports       []string   `json:"ports,omitempty"`       // ingress and egress
	TesterPorts []string   `json:"tester_ports"`          // cabled to those, in that order
	VLANs       []int      `json:"vlans,omitempty"`       // ingress and egress, where one port at each end carries both
	Paths       []PathSpec `json:"paths,omitempty"`       // empty for the profile's
	Reboot      bool       `json:"reboot"`                // true unless the file forbids it
	GatewayMAC  string     `json:"gateway_mac,omitempty"` // of an external router's ingress port
}

// External reports whether someone else has set the router up.
func (d Device) External() bool { return d.GatewayMAC != "" }

// Hosts lists each machine that fwdbench runs on once, the tester first. The
// empty name is this machine.
func (l *Lab) Hosts() []string {
	var hosts []string
	if l.Tester.OTG == "" {
		hosts = append(hosts, l.Tester.Host)
	}
	for _, d := range l.Devices {
		if !d.External() && !slices.Contains(hosts, d.Host) {
			hosts = append(hosts, d.Host)
		}
	}
	return hosts
}

func (l Loader) deviceSchema(d *Device) map[string]setter {
	return map[string]setter{
		"label":        single(&d.Label, deviceLabel),
		"host":         single(&d.Host, sshDestination),
		"ports":        list(&d.Ports, portName),
		"tester_ports": list(&d.TesterPorts, portName),
		"vlans":        list(&d.VLANs, between(1, 4094)),
		"paths":        l.paths(&d.Paths, true),
		"reboot":       single(&d.Reboot, yesOrNo),
		"gateway_mac":  single(&d.GatewayMAC, unicastMAC),
	}
}

var labelPattern = regexp.MustCompile(`^[[:alnum:]][\w.+-]{0,63}$`)

func deviceLabel(s string) (string, error) {
	if !labelPattern.MatchString(s) {
		return "", fmt.Errorf("%q will not do; use up to 64 letters, digits and .+-_, as in zen4-cx6", s)
	}
	return s, nil
}

func blankOrControl(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// sshDestination refuses what ssh would take for an option.
func sshDestination(s string) (string, error) {
	if s == "" || strings.HasPrefix(s, "-") || strings.ContainsFunc(s, blankOrControl) {
		return "", fmt.Errorf("%q is not an ssh destination; give HOST or USER@HOST and keep options in ~/.ssh/config, "+
			"or remove the key for this machine", s)
	}
	return s, nil
}

// portName follows the kernel's dev_valid_name.
func portName(s string) (string, error) {
	if s == "" || s == "." || s == ".." || len(s) > 15 || strings.ContainsAny(s, "/:") || strings.ContainsFunc(s, blankOrControl) {
		return "", fmt.Errorf("%q is not the name of a port; give it as 'ip link' shows it", s)
	}
	return s, nil
}

func unicastMAC(s string) (string, error) {
	mac, err := net.ParseMAC(s)
	if err != nil || len(mac) != 6 || mac[0]&1 != 0 || [6]byte(mac) == [6]byte{} {
		return "", fmt.Errorf("%q is not a unicast MAC address; give that of the router's ingress port, as in 02:00:00:00:00:01", s)
	}
	return mac.String(), nil
}
