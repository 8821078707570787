package cli_test

import (
	"path/filepath"
	"testing"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

func TestRunTunesALabAndPutsItBack(t *testing.T) {
	inShell(t, func(s *shell) {
		testenv.NeedPrograms(s, "ethtool")
		s.env = []string{"FWDBENCH_STATE=" + s.TempDir()}
		testenv.Shell(s, "for i in 0 1; do ip link add r$i numrxqueues 4 numtxqueues 4 type veth peer name t$i; done")
		s.write("lab.yaml", "devices: [{label: dut, ports: [r0, r1], tester_ports: [t0, t1]}]\n")
		s.write("tuned.yaml", "tables: [edge.txt]\nfamilies: [4]\nprobes: 100\nrounds: 1\ntuning: {queues: 2}\n")
		const run, look = "run tuned.yaml --lab lab.yaml", "ethtool -l r0; ethtool -l r1"
		before := testenv.Shell(s, look)

		out, _ := s.run(0, run+" --dry-run")
		s.wantText(out, "set the number of queues of r0 and r1 to 2")

		s.run(0, run+" --out r")
		if stored, err := result.Read(filepath.Join(s.dir, "r")); err != nil || stored.Boots[0].Ports[0].RXQueues != 2 {
			s.Errorf("%v: the run did not have 2 queues:\n%s", err, s.read("r/run.json"))
		}

		// This is refused last, when the ports are tuned and lent.
		out, errOut := s.run(1, run+" --set tuning.irq_cpus=0")
		s.wantText(out+errOut, "tuning.irq_cpus")

		if after := testenv.Shell(s, look); after != before {
			s.Errorf("the queues were\n%s\nand are left as\n%s", before, after)
		}
	})
}
