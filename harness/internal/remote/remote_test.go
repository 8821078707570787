package remote

import (
	"os"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

const address = "192.0.2.2"

func TestMain(m *testing.M) {
	agent.Main()
	os.Exit(m.Run())
}

// farHost starts a server in the namespace "far", which has a spare port p0.
func farHost(t *testing.T) testenv.SSHHost {
	t.Helper()
	testenv.Shell(t, `
		ip netns add far
		ip link add near type veth peer name far netns far
		ip address add 192.0.2.1/24 dev near
		ip link set near up
		ip -n far address add 192.0.2.2/24 dev far
		ip -n far link set far up
		ip -n far link add p0 type veth peer name p1`)
	return testenv.SSHServer(t, "far", address)
}

func portIsRaised(t *testing.T) bool {
	t.Helper()
	return strings.Contains(testenv.Shell(t, "ip -n far link show p0"), "mtu 2000")
}

// raisePort dials, and has the agent make a change that needs root.
func raisePort(t *testing.T, host string) (*Session, *agent.Client) {
	t.Helper()
	s, err := Dial(t.Context(), host)
	if err != nil {
		t.Fatal(err)
	}
	c := agent.NewClient(s.Stream(), s.Stderr)
	if err := c.RaisePorts(t.Context(), agent.TesterPort{Name: "p0", MTU: 2000}); err != nil {
		t.Fatal(err)
	}
	if !portIsRaised(t) {
		t.Fatal("the agent did not raise the port")
	}
	return s, c
}

func wantUndone(t *testing.T, s *Session) {
	t.Helper()
	if err := s.Close(); err != nil {
		t.Error(err)
	}
	if portIsRaised(t) {
		t.Error("Close returned before the agent had undone its change")
	}
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("%s holds %v, %v", dir, left, err)
	}
}

func TestAgentRunsThereAndLeavesNothing(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		host := farHost(t)
		s, _ := raisePort(t, address)
		wantEmpty(t, host.Temp)
		wantUndone(t, s)
	})
}
