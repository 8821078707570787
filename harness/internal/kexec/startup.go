package kexec

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"
)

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
