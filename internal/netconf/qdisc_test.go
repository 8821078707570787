package netconf

import (
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

func TestIngressQdiscComesAndGoes(t *testing.T) {
	testenv.NeedPrograms(t, "tc")
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Shell(t, "ip link add ours type veth peer name theirs; tc qdisc add dev theirs clsact")
		var e Editor
		after := func(what string, err error, want bool) {
			t.Helper()
			if got := strings.Contains(testenv.Shell(t, "tc qdisc show dev ours"), "ingress"); err != nil || got != want {
				t.Fatalf("%s: error %v, qdisc %t", what, err, got)
			}
		}
		after("adding", e.AddIngressQdisc("ours"), true)
		after("removing it idle", e.RemoveIdleIngressQdisc("ours"), false)
		after("removing it twice", e.RemoveIdleIngressQdisc("ours"), false)
		after("adding again", e.AddIngressQdisc("ours"), true)
		after("adding twice", e.AddIngressQdisc("ours"), true)
		testenv.Shell(t, "tc filter add dev ours ingress bpf bytecode '1,6 0 0 0'")
		after("removing it in use", e.RemoveIdleIngressQdisc("ours"), true)

		if err := e.AddIngressQdisc("theirs"); err == nil || !strings.Contains(err.Error(), "clsact") {
			t.Errorf("on a port with a qdisc: %v", err)
		}
		after("undoing", e.Undo(), false)
		if !strings.Contains(testenv.Shell(t, "tc qdisc show dev theirs"), "clsact") {
			t.Error("someone else's qdisc was removed")
		}
	})
}
