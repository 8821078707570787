package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// SwitchName is what QMP calls the rocker switch.
const SwitchName = "sw1"

// Machine describes a guest with one CPU.
type Machine struct {
	Image *Image
	// Init is the path of the program to run as PID 1, which must call [Init].
	Init string
	// InitName is its name in the guest's root directory; by default "init".
	InitName string
	// CPU is a QEMU CPU model; by default "host" under KVM and "qemu64" without.
	CPU string
	// Cmdline is added to the kernel's command line. The kernel hands the words
	// that it does not know to PID 1, as arguments or environment.
	Cmdline string
	// MemoryMiB is 512 by default.
	MemoryMiB int
	// Taps gives the guest a rocker switch with a port for each name. QEMU
	// creates the taps, down, in its own namespace, and they go when it does.
	Taps []string
}

// The descriptors that QEMU inherits.
const (
	fdStream = 3 + iota
	fdConsole
	fdMonitor
	fdInitramfs
)

// kernelCmdline turns the death of PID 1 into a reboot, which ends QEMU. The
// timer check is skipped because it fails when the host is busy.
const kernelCmdline = "console=ttyS0 quiet panic=-1 no_timer_check"

var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

func (m Machine) withDefaults(kvm bool) Machine {
	m.InitName = cmp.Or(m.InitName, "init")
	m.MemoryMiB = cmp.Or(m.MemoryMiB, 512)
	if kvm {
		m.CPU = cmp.Or(m.CPU, "host")
	}
	m.CPU = cmp.Or(m.CPU, "qemu64")
	return m
}

func (m Machine) validate() error {
	switch {
	case m.Image == nil:
		return errors.New("a guest needs an image")
	case !plainName.MatchString(m.InitName):
		return fmt.Errorf("%q is no name for a guest's init", m.InitName)
	}
	for _, tap := range m.Taps {
		if !plainName.MatchString(tap) || len(tap) >= unix.IFNAMSIZ {
			return fmt.Errorf("%q is no name for a tap", tap)
		}
	}
	return nil
}

func (m Machine) qemuArgs(kvm bool, version qemuVersion) []string {
	accel := "tcg"
	if kvm {
		accel = "kvm"
	}
	args := []string{
		"-accel", accel, "-machine", "q35", "-cpu", m.CPU, "-m", strconv.Itoa(m.MemoryMiB),
		"-nodefaults", "-no-user-config", "-display", "none", "-nic", "none", "-no-reboot",
		"-kernel", filepath.Join(m.Image.Dir, kernelFile),
		"-initrd", fmt.Sprintf("/proc/self/fd/%d", fdInitramfs),
		"-append", strings.TrimSpace(kernelCmdline + " rdinit=/" + m.InitName + " " + m.Cmdline),
		"-chardev", fmt.Sprintf("socket,id=console,fd=%d", fdConsole), "-serial", "chardev:console",
		"-chardev", fmt.Sprintf("socket,id=monitor,fd=%d", fdMonitor), "-mon", "monitor,mode=control",
		"-chardev", fmt.Sprintf("socket,id=stream,fd=%d", fdStream),
		"-device", "virtio-serial-pci,max_ports=2", "-device", "virtserialport,chardev=stream,name=" + streamPort,
	}
	return append(args, rockerArgs(m.Taps, version)...)
}

func rockerArgs(taps []string, version qemuVersion) (args []string) {
	if len(taps) == 0 {
		return nil
	}
	var listed, indexed []string
	for i, tap := range taps {
		id := fmt.Sprintf("port%d", i)
		args = append(args, "-netdev", fmt.Sprintf("tap,id=%s,ifname=%s,script=no,downscript=no", id, tap))
		listed = append(listed, strconv.Quote(id))
		indexed = append(indexed, fmt.Sprintf("ports[%d]=%s", i, id))
	}
	// QEMU 8.2 made array properties lists. Before it their length had to be set
	// first, and only -global is applied in a known order.
	if version.atLeast(8, 2) {
		return append(args, "-device", fmt.Sprintf(`{"driver":"rocker","name":%q,"ports":[%s]}`, SwitchName, strings.Join(listed, ",")))
	}
	return append(args, "-global", fmt.Sprintf("rocker.len-ports=%d", len(taps)),
		"-device", fmt.Sprintf("rocker,name=%s,%s", SwitchName, strings.Join(indexed, ",")))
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
