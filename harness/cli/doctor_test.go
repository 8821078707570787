package cli_test

import (
	"encoding/json"
	"syscall"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/doctor"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

// wantLevels runs doctor and checks some of its findings, which are keyed "HOST/CHECK".
func (s *shell) wantLevels(status int, args string, want map[string]doctor.Level) {
	s.Helper()
	out, _ := s.run(status, "doctor --json "+args)
	var hosts []struct {
		Host     string
		Findings []doctor.Finding
	}
	if err := json.Unmarshal([]byte(out), &hosts); err != nil {
		s.Fatal(err)
	}
	got := map[string]doctor.Level{}
	for _, h := range hosts {
		for _, f := range h.Findings {
			got[h.Host+"/"+f.Check] = f.Level
			if f.Level != doctor.OK && (f.Problem == "" || f.Fix == "") {
				s.Errorf("%+v does not say what to do", f)
			}
		}
	}
	for check, level := range want {
		if got[check] != level {
			s.Errorf("%s is %q, want %q, in:\n%s", check, got[check], level, out)
		}
	}
}

func TestDoctorOnOneMachine(t *testing.T) {
	inShell(t, func(s *shell) {
		s.env = []string{"PATH=" + s.dir}
		s.wantLevels(0, "", map[string]doctor.Level{"/privileges": doctor.OK, "/bpf": doctor.OK, "/qemu": doctor.Limit, "/ssh": doctor.Limit})
		s.run(2, "doctor --lab absent.yaml")

		s.user = &syscall.Credential{Uid: 65534, Gid: 65534}
		s.write("lab.yaml", "devices: [{label: dut, ports: [r0, r1], tester_ports: [t0, t1]}]\n")
		out, _ := s.run(1, "doctor --lab lab.yaml")
		s.wantText(out, "missing privileges: real ports need root", "fix: run fwdbench with sudo", "there is no port r0")
	})
}

func TestDoctorAsksEachHostOfALab(t *testing.T) {
	inShell(t, func(s *shell) {
		testenv.Shell(s, `
			ip netns add router
			ip link add t0 type veth peer name r0 netns router
			ip link add t1 type veth peer name r1 netns router
			ip link add to-router up type veth peer name mgmt netns router
			ip address add 10.9.1.1/24 dev to-router
			ip -n router address add 10.9.1.2/24 dev mgmt
			ip -n router link set mgmt up`)
		testenv.SSHServer(s.T, "router", "10.9.1.2")

		// Nothing listens on the test's own address.
		testenv.Shell(s, "ip link set lo up")
		s.write("lab.yaml", `devices:
  - {label: a, host: 10.9.1.2, ports: [r0, mgmt], tester_ports: [t0, t1]}
  - {label: b, host: 10.9.1.1, ports: [r0, r1], tester_ports: [t0, t1]}
`)
		s.wantLevels(1, "--lab lab.yaml", map[string]doctor.Level{
			"/port t0": doctor.OK, "/ssh": doctor.OK,
			"10.9.1.2/port r0": doctor.OK, "10.9.1.2/port mgmt": doctor.Missing,
			"10.9.1.1/connection": doctor.Missing,
		})
	})
}
