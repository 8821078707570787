package kexec

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
)

// Load hands the kernel that [Jump] will start to the running one. The error
// is errors.ErrUnsupported if that will not take it.
func (p Plan) Load() error {
	image, err := os.Open(p.Kernel.Image)
	if err != nil {
		return err
	}
	defer image.Close()

	initrdFD, flags := -1, unix.KEXEC_FILE_NO_INITRAMFS
	if p.Kernel.Initrd != "" {
		initrd, err := os.Open(p.Kernel.Initrd)
		if err != nil {
			return err
		}
		defer initrd.Close()
		initrdFD, flags = int(initrd.Fd()), 0
	}
	err = unix.KexecFileLoad(int(image.Fd()), initrdFD, p.Cmdline, flags)
	if reason, ok := refusals[err]; ok {
		return errs.Unsupportedf("the host cannot kexec %s: %s (%v)", p.Kernel.Image, reason, err)
	}
	return os.NewSyscallError("kexec_file_load", err)
}

var refusals = map[error]string{
	unix.ENOSYS:       "its kernel lacks CONFIG_KEXEC_FILE",
	unix.EPERM:        "kernel.kexec_load_disabled, lockdown or a container forbids it",
	unix.EKEYREJECTED: "it does not trust the image's signature",
	unix.ENOKEY:       "it does not trust the image's signature",
	unix.ENODATA:      "it wants a signed image",
	unix.ENOEXEC:      "that is neither a bzImage nor an uncompressed arm64 Image",
}

// Jump starts the loaded kernel. Under systemd it returns while the machine
// shuts down; elsewhere only if it fails.
func Jump() error {
	if err := jump(); err != nil {
		// Left loaded, the kernel might be started by the owner's next reboot.
		return errors.Join(err, os.NewSyscallError("unloading", unix.KexecFileLoad(-1, -1, "", unix.KEXEC_FILE_UNLOAD)))
	}
	return nil
}

func jump() error {
	if !underSystemd() {
		unix.Sync()
		return os.NewSyscallError("reboot", unix.Reboot(unix.LINUX_REBOOT_CMD_KEXEC))
	}
	out, err := exec.Command("systemctl", "kexec").CombinedOutput()
	// The shutdown that it has begun may kill it.
	if exit := new(exec.ExitError); err == nil || errors.As(err, &exit) && !exit.Exited() {
		return nil
	}
	return fmt.Errorf("systemctl kexec: %w: %s", err, out)
}

const startupTimeout = 3 * time.Minute

// AwaitStartup waits for what may come after sshd: services whose start would
// disturb a measurement, and ports whose driver loads firmware.
func AwaitStartup(ctx context.Context, ports []string) error {
	ctx, cancel := context.WithTimeout(ctx, startupTimeout)
	defer cancel()
	if underSystemd() {
		// A unit that has failed, or never finishes, is no reason not to measure.
		_ = exec.CommandContext(ctx, "systemctl", "is-system-running", "--wait").Run()
	}
	for len(ports) > 0 {
		switch _, err := net.InterfaceByName(ports[0]); {
		case err == nil:
			ports = ports[1:]
		case ctx.Err() != nil:
			return fmt.Errorf("port %s has not appeared; does this kernel have its driver?", ports[0])
		default:
			time.Sleep(100 * time.Millisecond)
		}
	}
	return nil
}

func underSystemd() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}
