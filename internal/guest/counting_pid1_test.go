package guest

import (
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"syscall"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/rlimit"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Spin returns what some turns of the loop add to each of the kernel's clocks.
func (pid1) Spin(turns uint64, nanos *map[string]int64) error {
	*nanos = make(map[string]int64)
	for name, clock := range map[string]int32{"monotonic": unix.CLOCK_MONOTONIC, "realtime": unix.CLOCK_REALTIME} {
		least := func(turns uint64) int64 {
			least := int64(math.MaxInt64)
			for range 100 {
				var start, end unix.Timespec
				_ = unix.ClockGettime(clock, &start) // a failure shows as no time
				spin(turns)
				_ = unix.ClockGettime(clock, &end)
				least = min(least, end.Nano()-start.Nano())
			}
			return least
		}
		(*nanos)[name] = least(1+turns) - least(1)
	}
	return nil
}

// StartCopy runs useNetwork in a copy of PID 1 that is born in a new namespace.
func (pid1) StartCopy(none, *none) error {
	child := exec.Command("/proc/self/exe")
	child.Args[0] = networkUser
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
	if out, err := child.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// useNetwork asks for what a tester and a router need: veth, IPv6, AF_PACKET and XDP.
func useNetwork() error {
	if err := becomeRouter(); err != nil {
		return err
	}
	packets, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	return errors.Join(unix.Close(packets), pid1{}.AttachXDP("in", nil))
}

// AttachXDP attaches a program to a port's driver, and takes it off again.
func (pid1) AttachXDP(name string, _ *none) error {
	port, err := net.InterfaceByName(name)
	if err != nil {
		return err
	}
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: port.Index}}); err != nil {
		return err
	}
	if err := rlimit.RemoveMemlock(); err != nil {
		return err
	}
	const xdpPass = 2
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.XDP, Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, xdpPass), asm.Return()},
	})
	if err != nil {
		return err
	}
	defer program.Close()
	attached, err := link.AttachXDP(link.XDPOptions{Program: program, Interface: port.Index, Flags: link.XDPDriverMode})
	if err != nil {
		return err
	}
	return attached.Close()
}
