package xsk

import (
	"fmt"
	"io"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// EnableXDP attaches a program that passes every frame, until the result is closed
// or the process ends. Drivers set up the rings that zero-copy sends from only
// while a program is attached. Many reset the link to do so.
func EnableXDP(index, mtu int) (io.Closer, error) {
	const (
		xdpPass = 2
		// Drivers refuse a program that takes frames in one piece, from about this MTU up.
		singleBuffer = 3000
	)
	spec := &ebpf.ProgramSpec{
		Name:         "fwdbench_pass",
		Type:         ebpf.XDP,
		License:      "MIT",
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, xdpPass), asm.Return()},
	}
	if mtu > singleBuffer {
		spec.Flags = unix.BPF_F_XDP_HAS_FRAGS
	}
	program, err := ebpf.NewProgram(spec)
	if err != nil {
		return nil, fmt.Errorf("loading an XDP program: %w", err)
	}
	defer program.Close()

	attached, err := link.AttachXDP(link.XDPOptions{Program: program, Interface: index, Flags: link.XDPDriverMode})
	if err != nil {
		return nil, fmt.Errorf("attaching an XDP program: %w", err)
	}
	return attached, nil
}
