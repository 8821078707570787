package agent

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/offload"
	"github.com/fwdbench/fwdbench/offload/routes"
)

func TestAgentUndoesAllWhenItsStreamClosesInMidCall(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.NeedPrograms(t, "ethtool")
		testenv.Shell(t, "ip link add t0 type veth peer name r0; ip link add t1 type veth peer name r1")
		const state = `
			ip -o address; ip -4 route show table all; ip -6 route; ip neigh; ip -br link; ethtool -k t1
			grep -r . /proc/sys/net/ipv[46]/conf --exclude=stable_secret | sort`
		before := testenv.Shell(t, state)

		ours, theirs := net.Pipe()
		served := make(chan error)
		go func() { served <- serve(t.Context(), theirs, theirs) }()
		c := NewClient(ours, nil)

		if err := SetUpPorts.Call(t.Context(), c, []Port{{Name: "t0", MTU: 2000, Tester: true}, {Name: "t1", MTU: 2000, Tester: true, GRO: true}}); err != nil {
			t.Fatal(err)
		}
		if _, err := OpenRouter.Call(t.Context(), c, RouterSpec{Ports: offload.Ports{Ingress: "r0", Egress: "r1", MTU: 2000}}); err != nil {
			t.Fatal(err)
		}
		if err := CheckPath.Call(t.Context(), c, CheckRequest{Path: "switchdev", Family: routes.IPv4}); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("switchdev on a veth: %v, want unsupported", err)
		}

		table, _, err := routes.Open("synthetic:full-view", 1)
		if err != nil {
			t.Fatal(err)
		}
		programmed := make(chan error)
		go func() {
			_, err := Program.Call(context.WithoutCancel(t.Context()), c, ProgramRequest{"kernel", table})
			programmed <- err
		}()
		for strings.TrimSpace(testenv.Shell(t, "ip route show proto 251 | head -1")) == "" {
			time.Sleep(10 * time.Millisecond)
		}
		c.Close()

		if err := <-programmed; err == nil {
			t.Error("the table was in before the stream closed")
		}
		if err := <-served; err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(before, testenv.Shell(t, state)); diff != "" {
			t.Errorf("(-before +after):\n%s", diff)
		}
	})
}
