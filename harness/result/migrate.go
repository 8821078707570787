package result

import "slices"

// format1Paths is what was true of each path while a name was also a kind.
var format1Paths = map[string]Path{
	"kernel":          {Forwarder: "kernel", UsesFIB: true, Baseline: true},
	"xdp-fib":         {Forwarder: "xdp", UsesFIB: true},
	"xdp-table":       {Forwarder: "xdp"},
	"switchdev":       {Forwarder: "hardware", UsesFIB: true},
	"flower":          {Forwarder: "hardware"},
	"flower-software": {Forwarder: "tc"},
	"external":        {External: true},
}

var format1VirtualDrivers = []string{"veth", "tun", "virtio_net", "rocker", "netdevsim", "vmxnet3", "hv_netvsc"}

// migrateFormat1 adds what format 2 stores of paths and drivers, and format 1 left
// its readers to tell by their names.
func migrateFormat1(run *Run) {
	for i := range run.Boots {
		boot := &run.Boots[i]
		boot.ForwardsInline = boot.Driver == "veth"
		for _, ports := range [][]Port{boot.Ports, boot.TesterPorts} {
			for j, port := range ports {
				ports[j].Virtual = slices.Contains(format1VirtualDrivers, port.Driver)
			}
		}
	}
	for _, c := range run.Cells {
		if run.Path(c.Path).Name != c.Path {
			path := format1Paths[c.Path]
			path.Name, path.Kind = c.Path, c.Path
			run.Paths = append(run.Paths, path)
		}
	}
}
