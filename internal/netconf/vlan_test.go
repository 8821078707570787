package netconf_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/guest"
	"github.com/fwdbench/fwdbench/internal/guest/guesttest"
	"github.com/fwdbench/fwdbench/internal/netconf"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

func TestVLANComesAndGoes(t *testing.T) {
	guesttest.Run(t, "6.12", guest.Machine{Programs: []string{"ip"}, Modules: []string{"veth", "8021q"}}, func(t *testing.T) {
		testenv.Shell(t, "ip link add p0 type veth peer name q0")
		var e netconf.Editor
		if err := errors.Join(e.AddVLAN("v7", "p0", 7), e.AddVLAN("v7", "p0", 7)); err != nil {
			t.Fatal(err)
		}
		if got := testenv.Shell(t, "ip -d link show v7"); !strings.Contains(got, "v7@p0") || !strings.Contains(got, "802.1Q id 7 <REORDER_HDR>") {
			t.Errorf("iproute2 sees %s", got)
		}
		if err := e.AddVLAN("q0", "p0", 8); err == nil {
			t.Error("another device's name was taken")
		}
		if err := e.Undo(); err != nil {
			t.Fatal(err)
		}
		if got := testenv.Shell(t, "ip -br link"); strings.Contains(got, "v7") || !strings.Contains(got, "q0") {
			t.Errorf("left: %s", got)
		}
	})
}
