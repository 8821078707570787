package harness

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/measure/capacity"
	"github.com/fwdbench/fwdbench/harness/internal/trial"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/offload/routes"
)

func TestInstallAndCapacityStartFromAnEmptyRouter(t *testing.T) {
	v := openSmall(t, "paths=kernel,switchdev", "measure=capacity,install,latency", "destinations=one,random")
	rates, capacities := finish(t, v, "install_rate"), rowsOf(t, v, "routes_offloaded")
	if len(rates) != 4 || len(capacities) != 4 {
		t.Errorf("%d rates and %d capacities, want one for each path and family", len(rates), len(capacities))
	}
	for family, want := range map[string]int{"ipv4": 6, "ipv6": 3} {
		rate, capacity := rates["install/kernel/nested.txt/"+family], capacities["capacity/kernel/nested.txt/"+family]
		wantRow(t, rate, result.OK, "", "")
		wantRow(t, capacity, result.OK, "", "")
		wantRow(t, rates["install/switchdev/nested.txt/"+family], result.Unsupported, "", "not known to offload")
		if !t.Failed() && (*rate.Routes != want || *capacity.Value != float64(want) || !capacity.AtLeast) {
			t.Errorf("%s: want all %d routes, got\n%+v\n%+v", family, want, rate, capacity)
		}
	}
	times := map[int64]bool{}
	for _, trial := range stored(t, v).Trials {
		if strings.HasPrefix(trial.Cell, "install/kernel") {
			times[int64(trial.Installed.Took)] = true
		}
	}
	if len(times) != 4 {
		t.Errorf("four installs took %v; one was not done anew", times)
	}
}

// overflow leaves a real router with only some of a table, as a full device would.
// No device here both forwards and fills up.
func overflow(t *testing.T, on *trial.Trial, fit int) {
	t.Helper()
	if err := on.DUT.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	whole := on.Routes.Routes
	on.Routes.Routes = whole.Sample(fit, 7)
	installed, err := on.DUT.Install(t.Context(), on.Path, on.Routes)
	if err != nil {
		t.Fatal(err)
	}
	installed.Overflow, installed.Refused = "no room", map[routes.Family]int{routes.IPv4: on.Routes.Len() - fit}
	on.Routes.Routes, on.DUT.Programmed[on.Path] = whole, installed
}

func hundredRoutes(t *testing.T) string {
	var table strings.Builder
	for i := range 100 {
		fmt.Fprintf(&table, "10.%d.0.0/16\n", i)
	}
	return "tables=" + tableFile(t, "t.txt", table.String())
}

func TestLatencyGoesOnWithASampleThatFits(t *testing.T) {
	v := openSmall(t, hundredRoutes(t), "families=4", "measure=latency")
	overflow(t, v.on(v.cells[1]), 40)
	rows := finish(t, v, "latency_p50")
	whole, sampled := rows["kernel/t.txt/ipv4/random/64B"], rows["xdp-fib/t.txt/ipv4/random/64B"]
	wantRow(t, sampled, result.OK, "xdp", "")
	if t.Failed() || *whole.Routes != 100 || *sampled.Routes != 36 || sampled.Delta != nil ||
		!strings.Contains(strings.Join(sampled.Findings, " "), "does not fit (no room), so this was measured on a sample of 36 routes") {
		t.Errorf("got\n%+v\n%+v", whole, sampled)
	}
}

func TestCapacitySaysWhatBecomesOfTheRest(t *testing.T) {
	v := openSmall(t, hundredRoutes(t), "families=4", "paths=kernel", "measure=capacity", "probes=100")
	c := v.cells[0]
	overflow(t, v.on(c), 40)
	trial, err := capacity.Method.Run(t.Context(), v.on(c))
	if want := (result.CapacityTrial{Sent: 100, Dropped: 60}); err != nil || *trial.Capacity != want {
		t.Fatalf("got %+v, %v; want %+v", trial.Capacity, err, want)
	}
	onRouter(t, v.on(c).DUT, "ip neighbour add 198.19.0.99 dev out lladdr 02:fb:00:00:00:99; ip route add 10.0.0.0/8 via 198.19.0.99")
	trial, err = capacity.Method.Run(t.Context(), v.on(c))
	if want := (result.CapacityTrial{Sent: 100, Misrouted: 60}); err != nil || *trial.Capacity != want {
		t.Errorf("under a covering route got %+v, %v; want %+v", trial.Capacity, err, want)
	}
}

// The kernel's slab caches say what its nodes and routes take each.
func TestAnInstalledTableHasItsMemory(t *testing.T) {
	const leafAndAlias, nodeAndInfo = 48 + 56, 56 + 200
	for family, least := range map[int]int64{4: leafAndAlias, 6: nodeAndInfo} {
		v := openSmall(t, "tables=synthetic:full-view:20k", fmt.Sprint("families=", family), "paths=kernel", "measure=capacity", "rounds=1")
		finish(t, v, "routes_offloaded")
		installed := stored(t, v).Trials[0].Installed
		if each := installed.Bytes / int64(installed.Routes[family]); each < least*9/10 || each > 2*least {
			t.Errorf("an IPv%d route takes %d bytes, want %d and its share of the tree", family, each, least)
		}
	}
}
