package cli_test

import (
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/otg/otgtest"
	"github.com/fwdbench/fwdbench/harness/result"
)

func inGeneratorLab(t *testing.T, body func(l *lab, url string)) {
	server := otgtest.Build(t)
	inLab(t, func(l *lab) {
		l.sh("ip link set t0 up")
		url := server.Start(l.T, "-ceiling=8000")
		l.write("lab.yaml", "tester: {otg: '"+url+"'}\ndevices: [{label: dut, ports: [r0, r1], tester_ports: [t0, t1]}]\n")
		l.write("lab-profile.yaml", "tables: [edge.txt]\nworking_set: 50\nrounds: 1\nmeasure: [throughput]\n"+
			"throughput: {duration: 90ms, width: 5%, curve_step: 50, loads: [50]}\n")
		body(l, url)
	})
}

func TestLoadFromAGenerator(t *testing.T) {
	inGeneratorLab(t, func(l *lab, url string) {
		wantAsFound := l.remember()
		out, _ := l.run(0, labRun+" --dry-run")
		l.wantText(out, "replace the configuration of the generator at "+url)

		l.run(0, labRun+" --out run --set measure=latency,throughput,loss-curve,churn,capacity")
		wantAsFound()
		seen := map[string]int{}
		for _, row := range l.export("run") {
			switch seen[row.Measure]++; {
			case row.Measure == result.Latency || row.Measure == result.LoadedLatency || row.Measure == result.Churn:
				if row.Status != result.Unsupported || !strings.Contains(row.Reason, "Open Traffic Generator") {
					l.Errorf("%s is %s: %s", row.Cell, row.Status, row.Reason)
				}
			case row.Metric == "pdr": // the router keeps up with all that this generator can do
				if row.Status != result.GeneratorLimited || !row.AtLeast || *row.Value > 8000 || row.ForwardedBy != "kernel" {
					l.Errorf("%+v", row)
				}
				l.wantText(strings.Join(row.Findings, " "), "only counts frames")
			case row.Metric == "loss" && row.Status != result.GeneratorLimited, row.Metric == "routes_failed":
				if row.Status != result.OK || *row.Value != 0 {
					l.Errorf("%+v", row)
				}
			}
		}
		if len(seen) != 6 {
			l.Errorf("rows by measure: %v", seen)
		}

		_, stderr := l.run(2, "calibrate --lab lab.yaml")
		l.wantText(stderr, "is an Open Traffic Generator")
		l.write("lab.yaml", strings.Replace(l.read("lab.yaml"), "t1", "t9", 1))
		out, _ = l.run(1, labRun+" --out wrong")
		l.wantText(out, "no port is at t9")
		wantAsFound()
	})
}

// The generator gets its frames back over a cable of its own, and so counts no loss.
func TestGeneratorThatBypassesTheRouterIsInvalid(t *testing.T) {
	inGeneratorLab(t, func(l *lab, _ string) {
		l.sh("ip link add name loop0 up type veth peer name loop1; ip link set loop1 up")
		l.write("lab.yaml", strings.Replace(l.read("lab.yaml"), "t0, t1", "loop0, loop1", 1))
		l.run(1, labRun+" --out run --set families=4")
		if row := l.export("run")[0]; row.Status != result.Invalid || !strings.Contains(row.Reason, "did not forward these frames") {
			l.Errorf("%s is %s: %s", row.Cell, row.Status, row.Reason)
		}
	})
}

// tbf passes 2,000 frames a second of 60 bytes, and 100 more from its bucket and
// queue. So a trial of 1 s loses nothing up to 2,100, and 2% at 2,143.
func TestGeneratorFindsTheLimitOfARouter(t *testing.T) {
	inGeneratorLab(t, func(l *lab, url string) {
		l.sh(`ip netns add router; ip link set r0 netns router address 02:00:00:00:00:01; ip link set r1 netns router
			ip netns exec router sh -ec '
				sysctl -w net.ipv4.ip_forward=1 net.ipv6.conf.all.disable_ipv6=1; ip link set r0 up; ip link set r1 up
				ip addr add 198.18.0.1/24 dev r0; ip addr add 198.19.0.1/24 dev r1
				ip neigh add 198.19.0.2 lladdr 02:fb:00:00:00:00 dev r1; ip route add 10.0.0.0/8 via 198.19.0.2
				tc qdisc add dev r1 root tbf rate 960kbit burst 4200 limit 1800'`)
		l.write("lab.yaml", "tester: {otg: '"+url+"'}\ndevices: [{label: dut, gateway_mac: '02:00:00:00:00:01', tester_ports: [t0, t1]}]\n")
		l.run(0, labRun+" --out run --set families=4 --set throughput.duration=1s --set throughput.partial_loss=2% --set throughput.max_rate=4000")
		// A server that stalls sends bursts, and can only make the figure lower.
		row := l.export("run")[0]
		if l.Log(row.Metric, *row.Value); row.Metric != "pdr" || row.Status != result.OK || *row.Value < 1000 || *row.Value > 2250 {
			l.Errorf("%+v", row)
		}
	})
}
