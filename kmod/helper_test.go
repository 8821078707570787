package kmod_test

import (
	"errors"
	"net/netip"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/kmod"
)

// router has, in each family, a route with a resolved gateway, one with an
// unresolved gateway, and a blackhole inside the first.
const router = `
	ip link add in type veth peer name out
	ip link set lo up; ip link set in up; ip link set out up
	echo 1 >/proc/sys/net/ipv4/conf/all/forwarding
	echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
	ip addr add 198.18.0.1/24 dev out
	ip addr add 2001:2::1/64 dev out nodad
	ip neigh add 198.18.0.2 lladdr 02:00:00:00:00:02 dev out
	ip neigh add 2001:2::2 lladdr 02:00:00:00:00:02 dev out
	ip route add 10.1.0.0/16 via 198.18.0.2
	ip route add 10.2.0.0/16 via 198.18.0.3
	ip route add blackhole 10.1.9.0/24
	ip route add 2001:db8:1::/48 via 2001:2::2
	ip route add 2001:db8:2::/48 via 2001:2::3
	ip route add blackhole 2001:db8:1:9::/64
`

func addrs(list string) (out []netip.Addr) {
	for s := range strings.FieldsSeq(list) {
		out = append(out, netip.MustParseAddr(s))
	}
	return out
}

func openBPF(t *testing.T) *kmod.Timer {
	t.Helper()
	testenv.Shell(t, router)
	timer, err := kmod.OpenBPF("in")
	if errors.Is(err, kmod.ErrNotSupported) {
		testenv.Lacking(t, "BPF: "+err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := timer.Close(); err != nil {
			t.Error(err)
		}
	})
	return timer
}

func TestBPFCountsHitsAndMisses(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		timer := openBPF(t)
		// Two hits, then the blackhole, no route and the router's own address.
		ipv4 := addrs("10.1.0.1 10.2.0.1 10.1.9.1 10.3.0.1 198.18.0.1")
		ipv6 := addrs("2001:db8:1::1 2001:db8:2::1 2001:db8:1:9::1 2001:db8:3::1 2001:2::1")
		for _, destinations := range [][]netip.Addr{ipv4, ipv6} {
			for batch, dependent := range map[int]bool{0: false, 5: false, 1024: false, 10: true, 512: true} {
				s, err := timer.Time(t.Context(), kmod.Request{Destinations: destinations, Lookups: 10240, Batch: batch, Dependent: dependent})
				if err != nil {
					t.Fatal(err)
				}
				if s.Method != kmod.BPF || s.Hits != 4096 || s.Misses != 6144 || len(s.Nanos)*s.Batch != 10240 {
					t.Errorf("%v in batches of %d: %s gave %d hits and %d misses in %d samples, want 4096 and 6144",
						destinations, s.Batch, s.Method, s.Hits, s.Misses, len(s.Nanos))
				}
			}
		}
	})
}

func TestBPFRefusesToTimeWhatLooksNothingUp(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		timer := openBPF(t)
		for _, step := range []struct{ script, destination, want string }{
			{"echo 0 >/proc/sys/net/ipv4/conf/in/forwarding", "10.1.0.1", "forwarding of this family is off on in"},
			{"echo 0 >/proc/sys/net/ipv6/conf/all/forwarding", "2001:db8:1::1", "forwarding of this family is off on in"},
			{"ip link del in", "10.1.0.1", "no such device"},
		} {
			testenv.Shell(t, step.script)
			_, err := timer.Time(t.Context(), kmod.Request{Destinations: addrs(step.destination), Lookups: 1})
			if err == nil || !strings.Contains(err.Error(), step.want) {
				t.Errorf("after %q: got %v, want %q", step.script, err, step.want)
			}
		}
	})
}

func TestBPFWithoutPrivilege(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		runtime.LockOSThread() // capabilities are the thread's, and it ends with the test
		var none [2]unix.CapUserData
		if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
			t.Fatal(err)
		}
		_, err := kmod.OpenBPF("lo")
		if !errors.Is(err, kmod.ErrNotSupported) || !strings.Contains(err.Error(), "needs root") {
			t.Errorf("got %v, want ErrNotSupported and its cause", err)
		}
	})
}

// Only the calling thread is in the router's namespace, and the others must follow it.
func TestThreadsJoinTheCallersNamespace(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		runtime.LockOSThread() // for good
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			t.Fatal(err)
		}
		threads := min(2, runtime.NumCPU())
		s, err := openBPF(t).Time(t.Context(), kmod.Request{Destinations: addrs("10.1.0.1 10.3.0.1"), Lookups: 102400, Threads: threads})
		if err != nil || s.Hits != 51200*threads || s.Misses != s.Hits || len(s.CPUs) != threads {
			t.Fatalf("%d hits and %d misses on the CPUs %v: %v", s.Hits, s.Misses, s.CPUs, err)
		}
		if runtime.GOARCH == "amd64" && (s.CyclesPerNano < 0.5 || s.CyclesPerNano > 6) {
			t.Errorf("the TSC runs at %v GHz", s.CyclesPerNano)
		}
	})
}

func TestShapeGrowsWithTheTable(t *testing.T) {
	testenv.Isolate(t, func(t *testing.T) {
		testenv.Shell(t, "ip link set lo up")
		ipv6Before, err := kmod.IPv6Bytes()
		if errors.Is(err, kmod.ErrNotSupported) {
			t.Skip(err)
		}
		testenv.Shell(t, `for i in $(seq 0 255); do echo route add blackhole 10.$i.0.0/16; echo route add blackhole 2001:db8:$i::/48; done | ip -batch -`)
		depth, ipv4, err4 := kmod.IPv4Shape()
		ipv6, err6 := kmod.IPv6Bytes()
		if err := errors.Join(err, err4, err6); err != nil {
			t.Fatal(err)
		}
		if depth.Mean < 1 || depth.Mean > float64(depth.Max) || depth.Max > 8 {
			t.Errorf("the trie's depth is %+v", depth)
		}
		for family, each := range map[string]int64{"IPv4": ipv4 / 256, "IPv6": (ipv6 - ipv6Before) / 256} {
			if each < 64 || each > 1024 {
				t.Errorf("an %s route takes %d bytes", family, each)
			}
		}
	})
}
