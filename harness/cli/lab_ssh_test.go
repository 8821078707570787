package cli_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

// addHost moves ports to a new namespace that has an sshd at 10.9.N.2, reached
// through its default route as a real host would be.
func (l *lab) addHost(netns string, n int, ports ...string) testenv.SSHHost {
	l.Helper()
	l.sh(fmt.Sprintf(`
		ip netns add %[1]s
		for port in %[3]s; do ip link set $port netns %[1]s; done
		ip link add to-%[1]s type veth peer name mgmt netns %[1]s
		ip link set to-%[1]s addrgenmode none
		ip -n %[1]s link set mgmt addrgenmode none
		ip link set to-%[1]s up
		ip -n %[1]s link set mgmt up
		ip address add 10.9.%[2]d.1/24 dev to-%[1]s
		ip -n %[1]s address add 10.9.%[2]d.2/24 dev mgmt
		ip -n %[1]s route add default via 10.9.%[2]d.1`, netns, n, strings.Join(ports, " ")))
	eventually(l.T, "the management link", func() bool {
		return strings.Count(l.sh("ip link show to-"+netns+"; ip -n "+netns+" link show mgmt"), "state UP") == 2
	})
	return testenv.SSHServer(l.T, netns, fmt.Sprintf("10.9.%d.2", n))
}

func journals(host testenv.SSHHost) []string {
	files, _ := filepath.Glob(filepath.Join(host.State, "*.journal"))
	return files
}

func TestSSHBedWithAFullTableOverItsManagementAddress(t *testing.T) {
	inLab(t, func(l *lab) {
		l.addHost("router", 1, "r0", "r1")
		l.write("lab.yaml", "devices: [{label: dut, host: 10.9.1.2, ports: [r0, r1], tester_ports: [t0, t1]}]\n")
		table, _ := l.run(0, "routes generate")
		l.write("full.txt", table+"0.0.0.0/0\n10.9.1.0/24\n10.9.1.1/32\n10.9.1.2/32\n")
		wantAsFound := l.remember("router")

		l.run(0, labRun+" --table full.txt --set paths=kernel --out r")
		l.wantComplete("r", "ssh")
		if row := l.export("r")[0]; *row.Routes < 900_000 {
			l.Errorf("%s had %d routes", row.Cell, *row.Routes)
		}
		wantAsFound()
	})
}

func TestHostsUndoWhenTheirConnectionsDrop(t *testing.T) {
	inLab(t, func(l *lab) {
		tester, router := l.addHost("tester", 1, "t0", "t1"), l.addHost("router", 2, "r0", "r1")
		l.write("lab.yaml", "tester: {host: 10.9.1.2}\ndevices: [{label: dut, host: 10.9.2.2, ports: [r0, r1], tester_ports: [t0, t1]}]\n")
		wantAsFound := l.remember("tester", "router")

		controller, wait := l.start(endlessRun + " --out r")
		l.awaitTrials("r", 1)
		if len(journals(tester)) != 1 || len(journals(router)) != 1 {
			l.Fatalf("the hosts have the journals %v and %v", journals(tester), journals(router))
		}
		l.signal(controller.Pid, syscall.SIGKILL) // and its ssh clients with it
		wait(-1)
		eventually(l.T, "the end of both journals", func() bool { return len(journals(tester))+len(journals(router)) == 0 })
		wantAsFound()
	})
}

func TestCleanReachesTheHostsOfALab(t *testing.T) {
	inLab(t, func(l *lab) {
		router := l.addHost("router", 1, "r0", "r1")
		l.write("lab.yaml", "devices: [{label: dut, host: 10.9.1.2, ports: [r0, r1], tester_ports: [t0, t1]}]\n")
		wantAsFound := l.remember("router")

		controller, wait := l.start(endlessRun + " --out r")
		l.awaitTrials("r", 1)
		var agent int
		if _, err := fmt.Sscan(l.sh("cat "+router.State+"/r0@*.lock"), &agent); err != nil {
			l.Fatal(err)
		}
		l.killWithAgent(controller.Pid, agent)
		wait(-1)

		out, _ := l.run(0, "clean --lab lab.yaml")
		l.wantText(out, "this machine: nothing to undo 10.9.1.2: undid 1 run")
		wantAsFound()
	})
}
