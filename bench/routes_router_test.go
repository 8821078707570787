package bench

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/offload/routes"
)

var tableGateways = map[routes.Family]string{routes.IPv4: "198.19.0.2", routes.IPv6: "2001:2::2"}

// tableRouter is a thread in a network namespace of its own, with a veth pair
// that leads nowhere and the gateways resolved on its port "out".
type tableRouter struct {
	b    *testing.B
	jobs chan func()
}

func newTableRouter(b *testing.B) *tableRouter {
	testenv.NeedRoot(b)
	testenv.NeedPrograms(b, "ip")
	r := &tableRouter{b, make(chan func())}
	go func() {
		runtime.LockOSThread() // for good, so that the thread and its namespace end with the loop
		for job := range r.jobs {
			job()
		}
	}()
	r.do(func() error { return unix.Unshare(unix.CLONE_NEWNET) })
	r.run(exec.Command("sh", "-ec", `
		ip link add in type veth peer name out
		ip link set lo up; ip link set in up; ip link set out up
		echo 1 >/proc/sys/net/ipv4/conf/all/forwarding
		echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
		ip addr add 198.19.0.1/24 dev out
		ip addr add 2001:2::1/64 dev out nodad
		ip neigh add 198.19.0.2 lladdr 02:00:00:00:00:02 dev out
		ip neigh add 2001:2::2 lladdr 02:00:00:00:00:02 dev out`))
	return r
}

func (r *tableRouter) do(job func() error) {
	r.b.Helper()
	done := make(chan error)
	r.jobs <- func() { done <- job() }
	if err := <-done; err != nil {
		r.b.Fatal(err)
	}
}

func (r *tableRouter) run(cmd *exec.Cmd) {
	r.b.Helper()
	r.do(func() error {
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", cmd, err, out)
		}
		return nil
	})
}

// close frees the routes now. Left to the namespace's end, that work would run
// in the background of the next measurement.
func (r *tableRouter) close() {
	const rcuGrace = time.Second
	r.run(exec.Command("ip", "link", "del", "out"))
	close(r.jobs)
	time.Sleep(rcuGrace)
}

func (r *tableRouter) gatewayRoutes() (count int) {
	r.do(func() error {
		var err error
		count, err = rtnl.Scan(context.Background(), rtnl.Filter{}, func(n *int, e rtnl.Entry) {
			if e.Hop.Gateway.IsValid() {
				*n++
			}
		})
		return err
	})
	return count
}

func routesLoadCommand(binary, table string, flags ...string) *exec.Cmd {
	args := []string{"routes", "load", table, "--dev", "out", "--via", tableGateways[routes.IPv4], "--via6", tableGateways[routes.IPv6]}
	return exec.Command(binary, append(args, flags...)...)
}

func openBenchTable(b *testing.B, spec string) *routes.Table {
	table, _, err := routes.Open(spec, 1)
	if err != nil {
		b.Fatal(err)
	}
	return table
}

func middleValue(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
