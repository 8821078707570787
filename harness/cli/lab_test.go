package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

// A lab is a shell on a host with the ports t0 and t1 of a tester, cabled to r0
// and r1 of a router. They have settings that a move would lose.
type lab struct {
	*shell
	state string
}

const (
	labRun     = "run lab-profile.yaml --lab lab.yaml"
	endlessRun = labRun + " --set rounds=1000"
)

func inLab(t *testing.T, body func(*lab)) {
	inShell(t, func(s *shell) {
		testenv.NeedPrograms(s, "tc", "ethtool", "sysctl")
		l := &lab{s, s.TempDir()}
		l.env = []string{"FWDBENCH_STATE=" + l.state}
		l.write("lab.yaml", "devices: [{label: dut, ports: [r0, r1], tester_ports: [t0, t1]}]\n")
		l.write("lab-profile.yaml", "tables: [edge.txt]\npaths: [kernel, xdp-fib]\nworking_set: 50\nprobes: 100\nrounds: 2\n")
		l.sh(`
			ip link set lo up
			ip link add t0 type veth peer name r0 mtu 2000
			ip link add t1 type veth peer name r1
			sysctl -w net.ipv4.conf.r0.rp_filter=2 net.ipv6.conf.r1.accept_ra=0 net.ipv6.conf.t0.addr_gen_mode=1
			ethtool -K r1 rx off
			ip link set r0 up; ip link set t1 up`)
		body(l)
	})
}

func (l *lab) sh(script string) string {
	l.Helper()
	return testenv.Shell(l, script)
}

// carrierTraces is what the kernel adds and takes in its own time, as a carrier comes and goes.
var carrierTraces = regexp.MustCompile(`NO-CARRIER,| state [A-Z]+| linkdown|(?m)^.*(inet6 fe80::|valid_lft|proto kernel metric).*\n`)

// look is what the usual tools show of a namespace, or of the test's own.
func (l *lab) look(netns string) string {
	l.Helper()
	script := `
		for port in $(ls /sys/class/net); do ip -d address show $port; ethtool -k $port; done
		tc qdisc; ip route show table all; ip rule; ip neighbour show nud permanent
		sysctl net.ipv4.ip_forward net.ipv4.conf net.ipv4.neigh net.ipv6.conf net.ipv6.neigh 2>/dev/null | sort
		grep nsfs /proc/mounts || true`
	if netns != "" {
		script = "ip netns exec " + netns + " sh -e <<'END'" + script + "\nEND"
	}
	return carrierTraces.ReplaceAllString(l.sh(script), "")
}

// remember returns a function that checks that the namespaces are as they are now.
func (l *lab) remember(namespaces ...string) (wantAsFound func()) {
	look := func() (all string) {
		for _, netns := range append(namespaces, "") {
			all += l.look(netns)
		}
		return all + l.sh("ls "+l.state+" | grep -v '\\.lock$' || true")
	}
	before := look()
	return func() {
		l.Helper()
		if diff := cmp.Diff(before, look()); diff != "" {
			l.Fatalf("not left as found:\n%s", diff)
		}
	}
}

func (l *lab) trials(dir string) int { return strings.Count(l.read(dir+"/trials.jsonl"), "\n") }

func (l *lab) awaitTrials(dir string, n int) {
	l.Helper()
	eventually(l.T, fmt.Sprint(n, " trials"), func() bool { return l.trials(dir) >= n })
}

// wantComplete checks that each cell has one good trial in each round, and lost no frame.
func (l *lab) wantComplete(dir, bed string) {
	l.Helper()
	run, err := result.Read(filepath.Join(l.dir, dir))
	if err != nil {
		l.Fatal(err)
	}
	seen := map[string]bool{}
	for _, trial := range run.Trials {
		seen[fmt.Sprint(trial.Cell, "/", trial.Round)] = true
		if trial.Status != result.OK {
			l.Errorf("%s, round %d is %s: %s", trial.Cell, trial.Round, trial.Status, trial.Reason)
		}
	}
	if want := len(run.Cells) * run.Profile.Rounds; want == 0 || len(seen) != want || len(run.Trials) != want {
		l.Errorf("%s has %d trials, %d of them distinct; want %d", dir, len(run.Trials), len(seen), want)
	}
	for _, row := range rows.Of(run) {
		if row.Bed != bed || row.Device != "dut" || row.Metric == "loss" && (row.Value == nil || *row.Value != 0) {
			l.Errorf("%+v", row)
		}
	}
}

// childrenOf lists the processes that pid has started, the oldest first.
func childrenOf(pid int) (children []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, _ := os.ReadFile(file)
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > 1 && fields[0] != "Z" && fields[1] == strconv.Itoa(pid) {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			children = append(children, child)
		}
	}
	return children
}

func (l *lab) signal(pid int, signal syscall.Signal) {
	l.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		l.Fatal(err)
	}
}

// killWithAgent leaves neither of them the time to undo anything.
func (l *lab) killWithAgent(controller, agent int) {
	l.Helper()
	l.signal(controller, syscall.SIGSTOP)
	l.signal(agent, syscall.SIGKILL)
	l.signal(controller, syscall.SIGKILL)
}

func TestPortsBed(t *testing.T) {
	inLab(t, func(l *lab) {
		wantAsFound := l.remember()
		plan, _ := l.run(0, labRun+" --dry-run")
		l.wantText(plan, "on this machine, move r0 and r1 into a private network namespace")
		l.run(0, labRun+" --set frame_sizes=64,1600 --out r")
		l.wantComplete("r", "ports")
		wantAsFound()
	})
}

func TestLabRefusesBeforeAnyChange(t *testing.T) {
	inLab(t, func(l *lab) {
		l.sh("ip address add 198.18.9.1/24 dev r0; tc qdisc add dev t1 clsact")
		l.write("typo.yaml", "devices: [{label: dut, ports: [r1, r7], tester_ports: [t0, lo]}]\n")
		l.write("option.yaml", "tester: {host: -v}\n")
		wantAsFound := l.remember()
		for args, wants := range map[string][]string{
			labRun:                                 {"on this machine", "ip address del 198.18.9.1/24 dev r0", "tc qdisc del dev t1 clsact"},
			"run lab-profile.yaml --lab typo.yaml": {"there is no port r7; use one of:", "lo is not an Ethernet port"},
			"clean --lab option.yaml":              {"option.yaml:1: tester.host:"},
		} {
			_, message := l.run(2, args)
			l.wantText(message, wants...)
		}
		wantAsFound()
		if _, err := os.Stat(filepath.Join(l.dir, "runs")); err == nil {
			l.Error("a refused run left a directory")
		}
	})
}

func TestLiveRunKeepsItsPortsUntilInterrupted(t *testing.T) {
	inLab(t, func(l *lab) {
		wantAsFound := l.remember()
		first, wait := l.start(endlessRun + " --set probe_rate=1000 --out first")
		l.awaitTrials("first", 1)

		_, message := l.run(2, labRun+" --out second")
		l.wantText(message, "port t0 is in use by another run of fwdbench")
		out, _ := l.run(0, "clean")
		l.wantText(out, "this machine: nothing to undo; 1 run still under way")
		l.awaitTrials("first", l.trials("first")+1)

		l.signal(first.Pid, syscall.SIGINT)
		_, message = wait(1)
		l.wantText(message, "interrupted")
		wantAsFound()
	})
}

func TestCleanUndoesAKilledRun(t *testing.T) {
	inLab(t, func(l *lab) {
		wantAsFound := l.remember()
		controller, wait := l.start(endlessRun + " --out r")
		l.awaitTrials("r", 1)
		l.killWithAgent(controller.Pid, childrenOf(controller.Pid)[0])
		wait(-1)
		if links := l.sh("ls /sys/class/net"); links != "lo\n" {
			l.Fatalf("the ports were not away:\n%s", links)
		}

		out, _ := l.run(0, "clean --lab lab.yaml --json")
		l.wantText(out, `"host": "", "undone": 1, "live": 0`)
		wantAsFound()
		out, _ = l.run(0, "clean")
		l.wantText(out, "this machine: nothing to undo")
	})
}
