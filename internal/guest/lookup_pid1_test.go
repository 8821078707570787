package guest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"runtime"
	"unsafe"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/kmod"
)

type TimeArgs struct {
	Module  []byte
	Method  kmod.Method
	Routed  bool
	Request kmod.Request
}

// Time times lookups in a new namespace, which has routes or is left empty.
// In the first namespace a blackhole route would crash rocker.
func (pid1) Time(args TimeArgs, samples *kmod.Samples) (err error) {
	runtime.LockOSThread() // for good: the thread ends with the call
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return err
	}
	if args.Routed {
		if err := becomeRouter(); err != nil {
			return err
		}
	}
	var timer *kmod.Timer
	if args.Method == kmod.BPF {
		timer, err = kmod.OpenBPF("in")
	} else {
		timer, err = kmod.OpenModule(args.Module)
	}
	if err != nil {
		return err
	}
	*samples, err = timer.Time(context.Background(), args.Request)
	return errors.Join(err, timer.Close())
}

// AskTables returns each algorithm's next hop for an address in a route and one
// outside it, in both families. Each kernel's verifier has its own mind.
func (pid1) AskTables(_ none, hops *map[string][]int) error {
	*hops = map[string][]int{}
	for _, algorithm := range []string{"dir-24-8", "bsearch", "lpm-trie"} {
		for _, route := range []netip.Prefix{netip.MustParsePrefix("10.1.2.128/25"), netip.MustParsePrefix("2001:db8::8/125")} {
			table, err := kmod.OpenTable(kmod.TableSpec{
				Algorithm: algorithm, IPv6: route.Addr().Is6(), Routes: maps.All(map[netip.Prefix]uint16{route: 7}),
			})
			if err != nil {
				return err
			}
			answers, err := table.NextHops(context.Background(), []netip.Addr{route.Addr(), route.Addr().Prev()})
			if err := errors.Join(err, table.Close()); err != nil {
				return err
			}
			(*hops)[algorithm] = append((*hops)[algorithm], answers...)
		}
	}
	return nil
}

type DepthArgs struct {
	Module   []byte
	Prefixes []netip.Prefix
}

// Depth measures an IPv6 table of these prefixes alone.
func (pid1) Depth(args DepthArgs, depth *kmod.Depth) error {
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return err
	}
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}); err != nil {
		return err
	}
	if err := os.WriteFile("/proc/sys/net/ipv6/conf/lo/disable_ipv6", []byte("1"), 0); err != nil { // which drops ::1
		return err
	}
	for _, p := range args.Prefixes {
		dst := &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), 128)}
		if err := netlink.RouteAdd(&netlink.Route{Dst: dst, Type: unix.RTN_BLACKHOLE}); err != nil {
			return err
		}
	}
	timer, err := kmod.OpenModule(args.Module)
	if err != nil {
		return err
	}
	*depth, err = timer.IPv6Depth()
	return errors.Join(err, timer.Close())
}

func becomeRouter() error {
	out := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "out", Flags: net.FlagUp}, PeerName: "in"}
	if err := netlink.LinkAdd(out); err != nil {
		return err
	}
	prefix := func(s string) *net.IPNet {
		p, _ := netlink.ParseIPNet(s)
		return p
	}
	return errors.Join(
		netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}),
		netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "in"}}),
		os.WriteFile("/proc/sys/net/ipv4/conf/all/forwarding", []byte("1"), 0),
		os.WriteFile("/proc/sys/net/ipv6/conf/all/forwarding", []byte("1"), 0),
		netlink.AddrAdd(out, &netlink.Addr{IPNet: prefix("198.18.0.1/32")}),
		netlink.AddrAdd(out, &netlink.Addr{IPNet: prefix("2001:2::1/128"), Flags: unix.IFA_F_NODAD | unix.IFA_F_NOPREFIXROUTE}),
		netlink.RouteAdd(&netlink.Route{Dst: prefix("10.1.0.0/16"), LinkIndex: out.Index}),
		netlink.RouteAdd(&netlink.Route{Dst: prefix("10.1.9.0/24"), Type: unix.RTN_BLACKHOLE}),
		netlink.RouteAdd(&netlink.Route{Dst: prefix("2001:db8:1::/48"), LinkIndex: out.Index}),
		netlink.RouteAdd(&netlink.Route{Dst: prefix("2001:db8:1:9::/64"), Type: unix.RTN_BLACKHOLE}),
	)
}

// rawRequest is the module's struct lookup_request, free of kmod's checks.
type rawRequest struct {
	keys, nanos                     uintptr
	function, batch, batches, flags uint32
}

// rawBuffer is global so that it stays where the requests point.
var rawBuffer [64]byte

// SendMalformed returns the module's answer to each of some bad requests.
func (pid1) SendMalformed(ko []byte, answers *map[string]unix.Errno) error {
	timer, err := kmod.OpenModule(ko)
	if err != nil {
		return err
	}
	defer timer.Close()
	device, err := os.Open("/dev/fwdbench_lookup")
	if err != nil {
		return err
	}
	defer device.Close()

	const ioctlTime, ioctlDepth6 = 0x4020fb01, 0x8018fb02
	const fib, fib6, unknown = 1, 2, 4
	send := func(command uintptr, req *rawRequest) unix.Errno {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, device.Fd(), command, uintptr(unsafe.Pointer(req)))
		return errno
	}
	buf := uintptr(unsafe.Pointer(&rawBuffer))
	good := &rawRequest{buf, buf, fib, 1, 1, 0}
	*answers = map[string]unix.Errno{"unknown command": send(ioctlTime+1, good), "no room for depth": send(ioctlDepth6, nil)}
	for name, req := range map[string]*rawRequest{
		"well formed":       good,
		"no request":        nil,
		"no keys":           {0, buf, fib, 1, 1, 0},
		"no room for times": {buf, 0, fib6, 1, 1, 0},
		"kernel address":    {0xffffffff81000000, buf, fib, 1, 1, 0},
		"no function":       {buf, buf, 0, 1, 1, 0},
		"unknown function":  {buf, buf, unknown, 1, 1, 0},
		"no batches":        {buf, buf, fib, 1, 0, 0},
		"unknown flag":      {buf, buf, fib, 1, 1, 2},
		"long batch":        {buf, buf, fib, 1025, 1, 0},
		"long call":         {buf, buf, fib, 1024, 5, 0},
		"many empty":        {buf, buf, fib, 0, 4097, 0},
		"product overflows": {buf, buf, fib, 1024, 1 << 22, 0},
	} {
		(*answers)[name] = send(ioctlTime, req)
	}

	// Capabilities are the thread's, and this one ends with its goroutine.
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		var caps [2]unix.CapUserData
		err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &caps[0])
		(*answers)["unprivileged"] = send(ioctlTime, good)
		done <- err
	}()
	return <-done
}

// Reload loads and unloads the module many times, and in the awkward ways.
func (pid1) Reload(ko []byte, _ *none) error {
	for range 200 {
		timer, err := kmod.OpenModule(ko)
		if err != nil {
			return err
		}
		if err := errors.Join(wantLoaded(true), timer.Close(), wantLoaded(false)); err != nil {
			return err
		}
	}
	// As a killed process leaves it; then two timers share it.
	if err := unix.InitModule(ko, ""); err != nil {
		return err
	}
	first, err1 := kmod.OpenModule(ko)
	second, err2 := kmod.OpenModule(ko)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	return errors.Join(first.Close(), wantLoaded(true), second.Close(), wantLoaded(false))
}

func wantLoaded(want bool) error {
	if got := unix.Access("/sys/module/fwdbench_lookup", unix.F_OK) == nil; got != want {
		return fmt.Errorf("loaded is %t, want %t", got, want)
	}
	return nil
}
