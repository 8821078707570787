package devlink_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/internal/devlink"
	"github.com/fwdbench/fwdbench/internal/guest"
	"github.com/fwdbench/fwdbench/internal/guest/guesttest"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

var sim = devlink.Device{Bus: "netdevsim", Name: "netdevsim1"}

const debug = "/sys/kernel/debug/netdevsim/netdevsim1/"

func TestAgainstTheDevlinkTool(t *testing.T) {
	m := guest.Machine{Programs: []string{"devlink", "cat"}, Modules: []string{"netdevsim"}}
	guesttest.OnEachKernel(t, m, func(t *testing.T) {
		// The second device must show in none of the first one's answers.
		testenv.Shell(t, `echo "1 2" > /sys/bus/netdevsim/new_device; echo "2 1" > /sys/bus/netdevsim/new_device
			echo failure > `+debug+`health/break_health`)
		for _, test := range []func(*testing.T){identityAgrees, trapsAgree, healthAgrees, settingsAgree, refusalsSayWhy} {
			test(t)
		}
	})
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// tool returns what the devlink tool prints under its one heading, by device or port.
func tool[T any](t *testing.T, args string) map[string]T {
	t.Helper()
	var headed map[string]map[string]T
	decoder := json.NewDecoder(strings.NewReader(testenv.Shell(t, "devlink -j -s "+args)))
	decoder.UseNumber()
	if err := decoder.Decode(&headed); err != nil || len(headed) != 1 {
		t.Fatalf("devlink %s: %v, %v", args, headed, err)
	}
	for _, all := range headed {
		return all
	}
	return nil
}

func agree[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-devlink +ours):\n%s", what, diff)
	}
}

func identityAgrees(t *testing.T) {
	agree(t, "devices", len(tool[any](t, "dev")), len(must(devlink.Devices())))
	agree(t, "device", sim, must(devlink.DeviceAt("netdevsim1")))

	listed, ports := tool[struct{ Netdev, Flavour string }](t, "port"), must(sim.Ports())
	agree(t, "ports", 2, len(ports))
	for _, p := range ports {
		want := listed[fmt.Sprint(sim, "/", p.Index)]
		agree(t, "port", devlink.Port{Index: p.Index, Flavour: want.Flavour, Interface: want.Netdev}, p)
	}

	want := tool[struct {
		Driver   string
		Versions struct{ Running, Stored map[string]string }
	}](t, "dev info")[sim.String()]
	agree(t, "info", devlink.Info{Driver: want.Driver, Fixed: map[string]string{}, Running: want.Versions.Running, Stored: want.Versions.Stored}, must(sim.Info()))
}

func trapsAgree(t *testing.T) {
	// netdevsim makes traffic up only while a port is up, and drops at each reading.
	var want []devlink.Trap
	for _, trap := range tool[[]struct{ Name, Group, Type, Action string }](t, "trap")[sim.String()] {
		want = append(want, devlink.Trap{Name: trap.Name, Group: trap.Group, Type: trap.Type, Action: trap.Action})
	}
	got := must(sim.Traps())
	for i := range got {
		got[i].Dropped = 0
	}
	agree(t, "traps", want, got)

	if err := sim.SetTrapGroup(devlink.TrapGroup{Name: "l2_drops", Policer: 3}); err != nil {
		t.Error(err)
	}
	groups := must(sim.TrapGroups())
	agree(t, "groups", tool[[]devlink.TrapGroup](t, "trap group")[sim.String()], groups)
	agree(t, "the first group", devlink.TrapGroup{Name: "l2_drops", Policer: 3}, groups[0])

	ours := must(sim.Policers())
	theirs := tool[[]struct {
		Policer     uint32
		Rate, Burst uint64
		Stats       struct{ RX struct{ Dropped uint64 } }
	}](t, "trap policer")[sim.String()]
	later := must(sim.Policers())
	agree(t, "policers", len(theirs), len(ours))
	for i, p := range theirs {
		agree(t, "policer", devlink.Policer{ID: p.Policer, Rate: p.Rate, Burst: p.Burst, Dropped: ours[i].Dropped}, ours[i])
		if dropped := p.Stats.RX.Dropped; dropped <= ours[i].Dropped || dropped >= later[i].Dropped {
			t.Errorf("devlink read %d drops between our %d and %d", dropped, ours[i].Dropped, later[i].Dropped)
		}
	}
}

func healthAgrees(t *testing.T) {
	var want []devlink.Reporter
	for _, r := range tool[[]struct {
		Reporter, State string
		Error, Recover  uint64
	}](t, "health")[sim.String()] {
		want = append(want, devlink.Reporter{Name: r.Reporter, Healthy: r.State == "healthy", Errors: r.Error, Recoveries: r.Recover})
	}
	agree(t, "health", want, must(sim.Health()))
	agree(t, "errors", 1, want[0].Errors+want[1].Errors)
}

type toolResource struct {
	Name      string
	Size      any // or "unlimited"
	Occ       uint64
	Resources []toolResource
}

// toolSettings also returns the occupancy.
func toolSettings(t *testing.T) (devlink.Settings, map[string]uint64) {
	s := devlink.Settings{Params: map[string]string{}, Resources: map[string]uint64{}}
	s.Eswitch = tool[struct{ Mode string }](t, "dev eswitch show "+sim.String())[sim.String()].Mode
	for _, p := range tool[[]struct {
		Name   string
		Values []struct{ Value any }
	}](t, "dev param")[sim.String()] {
		s.Params[p.Name] = fmt.Sprint(p.Values[0].Value)
	}
	occupied := map[string]uint64{}
	var walk func(string, []toolResource)
	walk = func(parent string, resources []toolResource) {
		for _, r := range resources {
			path := parent + "/" + r.Name
			s.Resources[path], occupied[path] = math.MaxUint64, r.Occ
			if r.Size != "unlimited" {
				s.Resources[path] = must(strconv.ParseUint(fmt.Sprint(r.Size), 10, 64))
			}
			walk(path, r.Resources)
		}
	}
	walk("", tool[[]toolResource](t, "resource show "+sim.String())[sim.String()])
	return s, occupied
}

func settingsAgree(t *testing.T) {
	before, occupied := toolSettings(t)
	agree(t, "settings", before, must(sim.Settings()))
	for _, r := range must(sim.Resources()) {
		agree(t, "occupancy of "+r.Path, occupied[r.Path], r.Occupied)
	}
	agree(t, "the kernel's three rules", 3, occupied["/IPv4/fib-rules"])

	change := devlink.Settings{
		Eswitch: devlink.Switchdev, Params: map[string]string{"max_macs": "7", "test1": "false"}, Resources: map[string]uint64{"/IPv4/fib": 99},
	}
	if err := sim.Apply(change); err != nil {
		t.Fatal(err)
	}
	now, _ := toolSettings(t)
	agree(t, "changed settings", now, must(sim.Settings()))
	agree(t, "the change", "switchdev false 99 7 N", fmt.Sprintf("%s %s %d %s", now.Eswitch, now.Params["test1"], now.Resources["/IPv4/fib"],
		strings.Join(strings.Fields(testenv.Shell(t, "cd "+debug+"; cat max_macs test1")), " ")))

	if err := sim.Apply(before); err != nil {
		t.Fatal(err)
	}
	now, _ = toolSettings(t)
	agree(t, "restored settings", before, now)
}

func refusalsSayWhy(t *testing.T) {
	testenv.Shell(t, "echo Y > "+debug+"dont_allow_reload")
	for _, tt := range []struct {
		settings    devlink.Settings
		want        string
		unsupported bool
	}{
		{devlink.Settings{Params: map[string]string{"speed": "1"}}, "has no parameter speed; it has max_macs, test1", true},
		{devlink.Settings{Params: map[string]string{"max_macs": "many"}}, "takes a decimal number of up to 32 bits", false},
		{devlink.Settings{Resources: map[string]uint64{"/kvd": 1}}, "has no resource /kvd; it has /IPv4, /IPv4/fib", true},
		{devlink.Settings{Resources: map[string]uint64{"/IPv4/fib": 50}}, "User forbid the reload", true},
	} {
		err := sim.Apply(tt.settings)
		if err == nil || !strings.Contains(err.Error(), tt.want) || errors.Is(err, errors.ErrUnsupported) != tt.unsupported {
			t.Errorf("Apply(%v) = %v, want %q", tt.settings, err, tt.want)
		}
	}
}
