package xsk

import (
	"net"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

func TestEnableXDPLastsUntilClose(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Shell(t, "ip link add near mtu 9000 type veth peer name far mtu 9000")
		link, err := net.InterfaceByName("near")
		if err != nil {
			t.Fatal(err)
		}
		attached := func() bool { return strings.Contains(testenv.Shell(t, "ip link show near"), "prog/xdp") }

		program, err := EnableXDP(link.Index, link.MTU)
		if err != nil || !attached() {
			t.Fatalf("not attached: %v", err)
		}
		if err := program.Close(); err != nil || attached() {
			t.Errorf("still attached: %v", err)
		}
	})
}
