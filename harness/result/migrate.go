package result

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

// migrateFormat1 lists the paths, which is what format 2 added.
func migrateFormat1(run *Run) {
	for _, c := range run.Cells {
		if run.Path(c.Path).Name != c.Path {
			path := format1Paths[c.Path]
			path.Name, path.Kind = c.Path, c.Path
			run.Paths = append(run.Paths, path)
		}
	}
}
