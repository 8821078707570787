package offload

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/internal/devlink"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// These run in TestOnEmulatedDevices.

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shows(t *testing.T, script string, words ...string) {
	t.Helper()
	out := strings.Join(strings.Fields(testenv.Shell(t, script)), " ")
	for _, word := range words {
		if !strings.Contains(out, word) {
			t.Errorf("no %q in: %s", word, out)
		}
	}
}

const simSettings = "devlink resource show " + sim + "; devlink dev param; devlink dev eswitch show " + sim + "; ethtool -l wan"

func pathsKeepTheirOwnSettings(t *testing.T) {
	// A reload calls them eth0 and eth1, the other way round.
	testenv.Shell(t, `ip link set eth0 name wan; ip link set eth1 name eth0; ethtool -L wan combined 3; ethtool -C wan rx-usecs 9
		echo 2 > /proc/sys/net/ipv4/conf/wan/arp_ignore`)
	look := func() string {
		return testenv.Shell(t, simSettings+`; ethtool -c wan
			for p in wan eth0; do ip -br link show $p; ip -4 address show $p; done
			cat /proc/sys/net/ipv4/conf/wan/arp_ignore /proc/sys/net/ipv4/conf/wan/forwarding`)
	}
	before := look()

	r, err := Open(Ports{Ingress: "wan", Egress: "eth0", MTU: 1400})
	check(t, err)
	small := Settings{Queues: 2, Settings: devlink.Settings{
		Eswitch: devlink.Switchdev, Params: map[string]string{"max_macs": "7"}, Resources: map[string]uint64{"/IPv4/fib": 16},
	}}
	check(t, r.Configure(nil, map[string]Settings{"switchdev": small}))
	kernel, switchdev := path(t, r, "kernel"), path(t, r, "switchdev")

	if got := mustProgram(t, kernel, tableOf(15)); got.Routes[routes.IPv4] != 15 || got.Settings.Params["max_macs"] != "32" {
		t.Errorf("the kernel path has %+v with %+v", got, got.Settings)
	}
	check(t, kernel.Activate(t.Context()))
	if got := mustProgram(t, switchdev, tableOf(15)); got.Trapped[routes.IPv4] != 10 || !cmp.Equal(got.Settings, &small) {
		t.Errorf("switchdev has %+v with %+v", got, got.Settings)
	}

	// The active path is as it was.
	shows(t, simSettings, "mode legacy", "value 32", "Combined: 3")
	if got := listed(t, "proto 251", "via"); got[routes.IPv4] != 15 {
		t.Errorf("the kernel path is left with %v routes", got)
	}

	check(t, errors.Join(kernel.Deactivate(t.Context()), switchdev.Activate(t.Context())))
	shows(t, simSettings, "mode switchdev", "value 7", "size 16 occ 16", "Combined: 2")
	shows(t, "ip -d address show wan; ip neigh show dev eth0 nud permanent; ip route get 198.19.0.9 from 198.18.0.9 iif wan",
		"mtu 1400", "portname p1", "198.18.0.1/24", "2001:2::1/64", "198.19.0.31 lladdr 02:fb:00:00:00:0f", "dev eth0")

	check(t, r.Close())
	if diff := cmp.Diff(before, look()); diff != "" {
		t.Errorf("(-before +after):\n%s", diff)
	}
}

func refusedSettingsCostOnePath(t *testing.T) {
	r := openSim(t)
	defer closeRouter(t, r)
	check(t, r.Configure(nil, map[string]Settings{
		"switchdev": {Settings: devlink.Settings{Resources: map[string]uint64{"/IPv4/fib-rules": 1}}}, // the reload fails halfway
		"xdp-fib":   {Settings: devlink.Settings{Params: map[string]string{"steering": "smfs"}}},
		"flower":    {Queues: 64},
	}))
	for name, want := range map[string]string{
		"switchdev": "Exceeded number of supported fib rule entries", "xdp-fib": "has no parameter steering", "flower": "it has at most combined 4",
	} {
		if err := path(t, r, name).Check(routes.IPv4); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want unsupported: %s", name, err, want)
		}
	}
	if got := mustProgram(t, path(t, r, "kernel"), tableOf(5)); got.Routes[routes.IPv4] != 5 {
		t.Errorf("the kernel path has %+v", got)
	}
}

func onePortHasTwoVLANs(t *testing.T) {
	r, err := Open(Ports{Ingress: "eth0", Egress: "eth0", IngressVLAN: 10, EgressVLAN: 20, MTU: 1500})
	check(t, err)
	check(t, r.Configure(nil, map[string]Settings{"kernel": {Settings: devlink.Settings{Params: map[string]string{"max_macs": "7"}}}}))
	mustProgram(t, path(t, r, "kernel"), tableOf(5)) // after a reload, which destroys the VLANs

	shows(t, "ip route get 10.0.1.1 from 198.18.0.9 iif fb-in.10; ip -d link show type vlan",
		"dev fb-out.20", "fb-in.10@eth0", "802.1Q id 10", "fb-out.20@eth0", "802.1Q id 20")
	check(t, r.Close())
	if left := testenv.Shell(t, "ip link show type vlan; ip link show up dev eth0"); strings.TrimSpace(left) != "" {
		t.Errorf("left behind: %s", left)
	}
}
