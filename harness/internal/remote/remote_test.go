package remote

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

const address = "192.0.2.2"

func TestMain(m *testing.M) {
	agent.Main()
	os.Exit(m.Run())
}

// farHost starts a server in the namespace "far", which has an unused port p0.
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
func raisePort(t *testing.T, host string) *Session {
	t.Helper()
	s, err := Dial(t.Context(), host)
	if err != nil {
		t.Fatal(err)
	}
	if err := agent.SetUpPorts.Call(t.Context(), s.Agent, []agent.Port{{Name: "p0", MTU: 2000}}); err != nil {
		t.Fatal(err)
	}
	if !portIsRaised(t) {
		t.Fatal("the agent did not raise the port")
	}
	return s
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
		s := raisePort(t, address)
		wantEmpty(t, host.Temp)
		wantUndone(t, s)
	})
}

// startController runs this test once more, as a job of its own that holds a
// session until it is interrupted. It returns once the port is raised.
func startController(t *testing.T) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.Stderr = append(os.Environ(), controllerMark+"=1"), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "raised\n" {
		t.Fatalf("the controller said %q, %v", line, err)
	}
	return cmd
}

const controllerMark = "FWDBENCH_TEST_CONTROLLER"

// withController signals a controller's job from body.
func withController(t *testing.T, body func(t *testing.T, controller *exec.Cmd)) {
	if os.Getenv(controllerMark) == "" {
		testenv.Isolate(t, func(t *testing.T) {
			farHost(t)
			body(t, startController(t))
		})
		return
	}
	interrupted, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	defer stop()
	s := raisePort(t, address)
	fmt.Println("raised")
	<-interrupted.Done()
	wantUndone(t, s)
}

func TestCtrlCLeavesSSHRunning(t *testing.T) {
	withController(t, func(t *testing.T, controller *exec.Cmd) {
		if err := errors.Join(syscall.Kill(-controller.Process.Pid, syscall.SIGINT), controller.Wait()); err != nil {
			t.Errorf("the controller did not see its agent end cleanly: %v", err)
		}
	})
}

func TestKilledControllerEndsSSHAndAgent(t *testing.T) {
	withController(t, func(t *testing.T, controller *exec.Cmd) {
		if err := controller.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
			connections := testenv.Shell(t, "ss -Htn state established")
			if connections == "" && !portIsRaised(t) {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("the port is still raised, or ssh is still connected: %s", connections)
			}
		}
	})
}

func TestLostAgentFailsClose(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		farHost(t)
		s := raisePort(t, address)
		testenv.Shell(t, `for pid in $(ip netns pids far); do ! grep -qx fwdbench-agent /proc/$pid/comm || kill -9 $pid; done`)
		if err := s.Close(); err == nil || !strings.Contains(err.Error(), "did not end cleanly") {
			t.Errorf("got %v", err)
		}
	})
}

func TestWithoutSSH(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, host := range []string{"zen4", "lab@zen4.example", "ssh://lab@[2001:db8::1]:2222", "fe80::1%eth0"} {
		if _, err := Dial(t.Context(), host); !errors.Is(err, errs.ErrInput) {
			t.Errorf("%s: got %v", host, err)
		}
	}
	for _, host := range []string{"", "-v", "two words", "a;b", "$HOST"} {
		wantDialError(t, host, "is not a host")
	}
}
