package doctor

import (
	"slices"

	"github.com/fwdbench/fwdbench/profiles"
)

// Roles returns what each host of a lab is to do. This machine, which controls
// the run, is always among them, under the empty name.
func Roles(lab *profiles.Lab) map[string]Role {
	roles := map[string]Role{"": {}}
	lend := func(host string, ports []string, reboots bool) {
		role := roles[host]
		role.Measures, role.Reboots = true, role.Reboots || reboots
		for _, port := range ports {
			if !slices.Contains(role.Ports, port) {
				role.Ports = append(role.Ports, port)
			}
		}
		roles[host] = role
	}
	for _, d := range lab.Devices {
		if lab.Tester.OTG == "" {
			lend(lab.Tester.Host, d.TesterPorts, false)
		}
		if !d.External() {
			lend(d.Host, d.Ports, d.Reboot && d.Host != "")
		}
	}
	if controller := roles[""]; len(roles) > 1 {
		controller.SSH = Missing
		roles[""] = controller
	}
	return roles
}
