package result

// format1Paths is what was true of each path while a name was also a kind.
var format1Paths = map[string]Path{
	"kernel":          {Forwarder: "kernel", UsesFIB: true, Baseline: true},
	"xdp-fib":         {Forwarder: "xdp", UsesFIB: true},
	"xdp-table":       {Forwarder: "xdp"},
	"switchdev":       {Forwarder: "hardware", UsesFIB: true},
	"flower":          {Forwarder: "hardware"},
	"flower-software": {Forwarder: "tc"},
	"external":        {Forwarder: "unknown", External: true},
}

// migrate lists the paths of a run that does not.
func migrate(run *Run) {
	for _, c := range run.Cells {
		if run.Path(c.Path).Name != c.Path {
			path := format1Paths[c.Path]
			path.Name, path.Kind = c.Path, c.Path
			run.Paths = append(run.Paths, path)
		}
	}
}
