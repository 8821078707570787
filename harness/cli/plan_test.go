package cli_test

import (
	"encoding/json"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/plan"
)

func TestPlanFromARun(t *testing.T) {
	inShell(t, func(s *shell) {
		s.write("load.yaml", "tables: [edge.txt]\nworking_set: 50\nrounds: 1\nmeasure: [throughput, capacity]\n"+
			"throughput: {duration: 90ms, max_rate: 2000, loads: []}\n")
		s.run(0, "run load.yaml --out run")

		const demand = "plan run --rate 10Gbps --ipv6-share 30% --routes 2 --route-growth 50%"
		out, _ := s.run(0, demand)
		s.wantText(out, "Assumptions", "veth, kernel path", "at most", "estimate, extrapolated", "do not buy by these figures")

		// The routes are 2, 3, 5 and more, and the router was given 4.
		var p plan.Plan
		out, _ = s.run(0, demand+" --json")
		if err := json.Unmarshal([]byte(out), &p); err != nil || len(p.Answers) != 1 || len(p.Answers[0].Years) != 6 {
			s.Fatalf("%v in %s", err, out)
		}
		if years := p.Answers[0].Years; years[1].TableFits != plan.Yes || years[2].TableFits != plan.Unknown {
			s.Errorf("got %s", out)
		}

		for args, want := range map[string]string{
			"run":                             "--rate is missing",
			"run --rate fast":                 "as in 10Gbps",
			"run --rate 1G --headroom 100%":   "--headroom",
			"run --rate 1G --years 5y":        "0 to 30, as in 5",
			"run --rate 1G --years -1":        "--years",
			"run --rate 1G --route-growth 8%": "--routes 1.3M",
			"run --rate 1G --ipv6-share 0.3":  "as in 30%",
			"nowhere --rate 1G --frame 1518B": "not a run directory",
		} {
			_, stderr := s.run(2, "plan "+args)
			s.wantText(stderr, want)
		}
	})
}
