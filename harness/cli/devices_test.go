package cli_test

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestDevicesAsksAndChangesNothing(t *testing.T) {
	inLab(t, func(l *lab) {
		l.sh("ip link add br0 type bridge; ip link set r1 master br0")
		wantAsFound := l.remember()
		const sent = "cat /sys/class/net/t0/statistics/tx_packets /sys/class/net/r0/statistics/tx_packets"
		before := l.sh(sent)

		stdout, _ := l.run(0, "devices --json")
		var hosts []struct {
			Ports []struct {
				Name, Driver, Refused string
				Paths                 []struct{ Path, Can, Reason string }
			}
		}
		if err := json.Unmarshal([]byte(stdout), &hosts); err != nil || len(hosts) != 1 || len(hosts[0].Ports) != 4 {
			l.Fatalf("%v: %s", err, stdout)
		}
		for _, p := range hosts[0].Ports {
			can := map[string]string{}
			for _, v := range p.Paths {
				can[v.Path] = v.Can
			}
			if p.Driver != "veth" || (p.Refused != "") != (p.Name == "r1") ||
				can["kernel"] != "yes" || can["xdp-fib"] != "yes" || can["switchdev"] != "no" || can["flower"] != "no" {
				l.Errorf("%+v", p)
			}
		}

		l.write("lab.yaml", "devices: [{label: dut, ports: [r9, r1], tester_ports: [t0, t1]}]\n")
		stdout, _ = l.run(1, "devices --lab lab.yaml")
		for _, want := range []string{"it has the master br0", "there is no port r9", "not known to offload the kernel's routes"} {
			if !strings.Contains(stdout, want) {
				l.Errorf("no %q in:\n%s", want, stdout)
			}
		}
		l.run(2, "devices --lab missing.yaml")

		wantAsFound()
		if after := l.sh(sent); after != before {
			l.Errorf("frames sent went from %q to %q", before, after)
		}
	})
}
