package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/harness/internal/rows"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/guest"
	"github.com/fwdbench/fwdbench/internal/guest/guesttest"
	"github.com/fwdbench/fwdbench/internal/testenv"
)

// liveRouter has three IPv4 routes, two IPv6 routes, and ports that lead nowhere.
const liveRouter = `
	ip link add in type veth peer name out
	ip link set lo up; ip link set in up; ip link set out up
	ip route add 10.0.0.0/8 dev out; ip route add 10.1.0.0/16 dev out; ip route add 11.0.0.0/24 dev out
	ip route add 2001:db8::/32 dev out; ip route add 2001:db8:1::/48 dev out
	ip route add 12.0.0.0/8 dev out table 7`

const showLiveRoutes = "ip route show table main; ip route show table 7; ip -6 route show proto boot; ip rule"

func TestLookupTimesTheLiveTable(t *testing.T) {
	inShell(t, func(s *shell) {
		const small = "lookup --method bpf --lookups 1000 --working-set 30 "
		_, complaint := s.run(2, small)
		s.wantText(complaint, "no unicast route")

		testenv.Shell(s, liveRouter+"; echo 0 >/proc/sys/net/ipv4/conf/all/forwarding")
		out, _ := s.run(0, small+"--families 4")
		s.wantText(out, "UNSUPPORTED", "forwarding of this family is off")

		testenv.Shell(s, "echo 1 >/proc/sys/net/ipv4/conf/in/forwarding; echo 1 >/proc/sys/net/ipv6/conf/all/forwarding")
		before := testenv.Shell(s, showLiveRoutes)
		out, _ = s.run(0, small+"--algorithms fib,bsearch")
		s.wantText(out, "the main table, 3 routes", "the main table, 2 routes", "count=6144 batch=256", "mad=", "avgdepth=", "░", "through one BPF entry", "lowest latency", "fastest algorithm on independent")
		if after := testenv.Shell(s, showLiveRoutes); after != before || strings.Contains(out, "without a unicast route") || strings.Contains(out, "NOT-MEASURED") {
			s.Errorf("routes before:\n%s\nafter:\n%s\n%s", before, after, out)
		}

		testenv.Shell(s, "ip rule add to 11.0.0.0/24 blackhole")
		out, _ = s.run(0, small+"--families 4 --batch 10 --lookups 3000 --json")
		var got []struct {
			Distribution result.Distribution
			Latency      rows.Row
		}
		if err := json.Unmarshal([]byte(out), &got); err != nil || len(got) != 1 || 3*got[0].Distribution.Misses != got[0].Distribution.Count || got[0].Latency.Value == nil {
			s.Errorf("with a third of the destinations in a blackhole: %v\n%s", err, out)
		}

		for args, want := range map[string]string{
			"--batch 0":                            `--batch: "0" will not do`,
			"--algorithms dir-24":                  `--algorithms: unknown value "dir-24"`,
			"--ingress eth9":                       `no port "eth9"`,
			"--method module --algorithms bsearch": "--method: the module times only fib",
		} {
			_, complaint := s.run(2, "lookup "+args)
			s.wantText(complaint, want)
		}
	})
}

// The guest has no compiler, so its headers are a makefile that delivers the module ready-made.
// To the fwdbench that runs in it, it is a machine like any other.
func TestModuleIsLoadedOnlyWhenAskedFor(t *testing.T) {
	binary := testenv.Binary(t)
	m := guest.Machine{Programs: []string{"ip", "make", "cp", "mkdir", "rm", "uname", "timeout"}, Files: []string{binary}, Modules: []string{"veth"}}
	guesttest.Run(t, "6.12", m, func(t *testing.T) {
		if err := os.WriteFile("/tmp/ready.ko", guesttest.LookupModule(t), 0o644); err != nil {
			t.Fatal(err)
		}
		t.Setenv("FWDBENCH_CACHE", "/tmp/cache")
		s, byDefault := &shell{T: t}, binary+" lookup --rounds 1 --working-set 30 --lookups 1000 "
		lookup := byDefault + "--method module "
		testenv.Shell(t, liveRouter+"; echo 1 >/proc/sys/net/ipv4/conf/all/forwarding")
		s.wantText(testenv.Shell(t, lookup+"--families 4 --json"), `"status": "unsupported"`, "headers are not in /lib/modules/")

		// The guest's own drivers have tainted it, but what was never built cannot have been loaded.
		built := func() bool {
			modules, _ := filepath.Glob("/tmp/cache/modules/*.ko") // the pattern is valid
			return len(modules) > 0
		}
		const build = "/lib/modules/$(uname -r)/build"
		testenv.Shell(t, "mkdir -p "+build+`; printf 'modules:\n\tcp /tmp/ready.ko $(M)/fwdbench_lookup.ko\n' >`+build+"/Makefile")
		for _, command := range []string{
			byDefault + "--families 4 --json",
			byDefault + "--families 4 --json --method auto",
			binary + " run lookup-ipv4 --out /tmp/run --json --set tables=synthetic:default-route --set rounds=1 --set working_set=30 --set lookups=1000",
		} {
			s.wantText(testenv.Shell(t, command), `"bpf_fib_lookup"`)
			if built() {
				t.Fatalf("%s built the module", command)
			}
		}

		out := testenv.Shell(t, lookup+"--families 6 --ipv6-function fib6_lookup,ip6_route_output; rm -r "+build)
		if !built() {
			t.Error("the module is not in the cache, so its absence proved nothing")
		}
		s.wantText(out, "by our kernel module", "ip6_route_output, by module", "avgdepth=")
		s.wantText(testenv.Shell(t, lookup+"--json"), `"function": "fib_lookup"`, `"function": "fib6_lookup"`) // from the cache

		s.wantText(testenv.Shell(t, "timeout -s INT 5 "+lookup+"--lookups 10000000 --rounds 1000 2>&1 || true"), "canceled")
		if modules, err := os.ReadFile("/proc/modules"); err != nil || strings.Contains(string(modules), "fwdbench") {
			t.Errorf("the module is left: %v\n%s", err, modules)
		}
	})
}
