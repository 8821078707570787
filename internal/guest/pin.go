package guest

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// pin confines the thread that runs the guest's CPU to some of the host's.
func (vm *VM) pin(ctx context.Context, cpus []int) error {
	var vcpus []struct {
		Thread int `json:"thread-id"`
	}
	if err := vm.Monitor(ctx, "query-cpus-fast", nil, &vcpus); err != nil {
		return err
	}
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	for _, vcpu := range vcpus {
		// If QEMU has a PID namespace of its own, the number is a stranger's here.
		if _, err := os.Stat(fmt.Sprintf("/proc/%d/task/%d", vm.qemu.Pid, vcpu.Thread)); err != nil {
			return fmt.Errorf("finding the thread of the guest's CPU: %w", err)
		}
		if err := unix.SchedSetaffinity(vcpu.Thread, &set); err != nil {
			return fmt.Errorf("pinning the guest's CPU to %v: %w", cpus, err)
		}
	}
	return nil
}
