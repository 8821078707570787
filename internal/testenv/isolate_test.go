package testenv

import (
	"os"
	"strings"
	"testing"
)

func TestIsolateLeavesNoWayOut(t *testing.T) {
	Isolate(t, func(t *testing.T) {
		if links := Shell(t, "ip -o link show up"); links != "" {
			t.Errorf("links are up:\n%s", links)
		}
		if names := strings.TrimSpace(Shell(t, "ip netns list")); names != "" {
			t.Errorf("outside namespaces show: %s", names)
		}
		if os.Getpid() != 1 {
			t.Errorf("PID is %d: children would outlive the test", os.Getpid())
		}
	})
}
