package guest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// CheckCPU returns an [*UnavailableError] if QEMU has no such CPU model here.
// The model may carry flags, as in "EPYC-Milan,-svm"; empty means the default.
func CheckCPU(ctx context.Context, model string) error {
	return Machine{CPU: model}.withDefaults().checkCPU(ctx)
}

// checkCPU has QEMU make the machine and quit before its first instruction.
func (m Machine) checkCPU(ctx context.Context) error {
	if err := require(qemu); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, qemu.name, append(m.boardArgs(), "-S", "-monitor", "stdio")...)
	cmd.Stdin = strings.NewReader("quit\n")
	out, err := cmd.CombinedOutput()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, new(*exec.ExitError)):
		_, complaint, _ := strings.Cut(string(out), qemu.name+": ")
		return unavailable("QEMU cannot make a guest with the CPU %q: %s; '%s -cpu help' lists the models",
			m.CPU, lastLines(complaint, 3), qemu.name)
	}
	return err
}

type qemuVersion [2]int

func (v qemuVersion) atLeast(major, minor int) bool {
	return slices.Compare(v[:], []int{major, minor}) >= 0
}

func installedQEMU(ctx context.Context) (v qemuVersion, err error) {
	if err := require(qemu); err != nil {
		return v, err
	}
	banner, err := output(ctx, exec.CommandContext(ctx, qemu.name, "--version"))
	if err != nil {
		return v, err
	}
	if _, err := fmt.Sscanf(string(banner), "QEMU emulator version %d.%d", &v[0], &v[1]); err != nil {
		return v, fmt.Errorf("reading QEMU's version from %q: %w", banner, err)
	}
	return v, nil
}

var hardwareVirtualization = regexp.MustCompile(`(?m)^flags\s*:.* (vmx|svm)\b`)

// kvmUsable reports whether this user can run an x86-64 kernel under KVM. Some
// clouds offer a /dev/kvm with no hardware behind it, which runs only kernels
// that were built for it.
func kvmUsable() bool {
	const kvmCreateVM = 0xae01
	if cpuinfo, _ := os.ReadFile("/proc/cpuinfo"); !hardwareVirtualization.Match(cpuinfo) {
		return false
	}
	kvm, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	if err != nil {
		return false
	}
	defer kvm.Close()
	for {
		vm, err := unix.IoctlRetInt(int(kvm.Fd()), kvmCreateVM)
		if !errors.Is(err, unix.EINTR) {
			return err == nil && unix.Close(vm) == nil
		}
	}
}
