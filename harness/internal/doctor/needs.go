package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/features"
	"github.com/cilium/ebpf/rlimit"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/guest"
	"github.com/fwdbench/fwdbench/internal/netconf"
)

const useSudo = "run fwdbench with sudo"

func (e *exam) privileges(lendsPorts bool) {
	f := Finding{"privileges", Missing, "", useSudo}
	switch root := os.Geteuid() == 0; {
	case root && !canMakeNamespace(0):
		f.Problem, f.Fix = "even root may not create a network namespace here", "start the container with --privileged"
	case root:
	case lendsPorts:
		f.Problem = "real ports need root"
	case !canMakeNamespace(unix.CLONE_NEWUSER):
		f.Problem = "this machine gives ordinary users no namespaces"
	default:
		f.Level, f.Problem = Limit, "without root, a run has a user namespace: no BPF and no real ports"
	}
	e.check(f.Problem != "", f)
}

// canMakeNamespace has a child try, and then fail for want of a program to run.
func canMakeNamespace(cloneFlags uintptr) bool {
	_, err := syscall.ForkExec("", nil, &syscall.ProcAttr{
		Sys: &syscall.SysProcAttr{Cloneflags: cloneFlags, Unshareflags: unix.CLONE_NEWNET},
	})
	return errors.Is(err, unix.ENOENT)
}

func (e *exam) bpf() {
	_ = rlimit.RemoveMemlock() // where this matters and fails, so does the probe
	err := features.HaveProgramType(ebpf.XDP)
	fix := "boot a kernel with CONFIG_BPF_SYSCALL=y, and in a container use --privileged"
	if os.Geteuid() != 0 {
		fix = useSudo
	}
	e.check(err != nil, Finding{"bpf", Limit, "BPF programs do not load, so there are no XDP paths and no lookups timed by BPF", fix})
}

func (e *exam) kernel(m result.Machine) {
	e.check(e.root.Text("proc/sys/net/ipv6/conf/all/forwarding") == "", Finding{
		"ipv6", Limit, "the kernel has no IPv6",
		"boot without ipv6.disable=1, or set families: [4] in the profile",
	})
	e.check(m.Mitigations != "default", Finding{
		"mitigations", Limit, "this boot has " + m.Mitigations + ", so its figures are not those of the default",
		"boot without it, unless that is what you mean to measure",
	})
	fix := "reboot; if the log overflows during the boot, add log_buf_len=4M to the command line"
	if os.Geteuid() != 0 {
		fix = useSudo
	}
	e.check(m.NoKernelLog != "", Finding{"kernel log", Limit, m.NoKernelLog + ", so a mitigation setting that was ignored may go unnoticed", fix})
}

func (e *exam) kexec() {
	f := Finding{Check: "kexec", Level: Limit}
	lockdown := e.root.Text("sys/kernel/security/lockdown")
	switch disabled := e.root.Text("proc/sys/kernel/kexec_load_disabled"); {
	case disabled == "":
		f.Problem = "the kernel has no kexec, so a run cannot switch this host's kernel or mitigations"
		f.Fix = "boot a kernel with CONFIG_KEXEC_FILE=y"
	case disabled != "0":
		f.Problem = "kexec is forbidden, so a run cannot switch this host's kernel or mitigations"
		f.Fix = "remove kernel.kexec_load_disabled from /etc/sysctl.d and reboot"
	case lockdown != "" && !strings.Contains(lockdown, "[none]"):
		f.Problem = "the kernel is locked down, and will kexec only into signed kernels"
		f.Fix = "use the distribution's kernels, or switch Secure Boot off"
	}
	e.check(f.Problem != "", f)
}

func (e *exam) journals() {
	journals, _ := filepath.Glob(filepath.Join(netconf.StateDir(), "*.journal"))
	if len(journals) > 0 { // none may mean only that we cannot look
		e.check(true, Finding{
			"other runs", Noise, "a run is under way here, or was killed before it could undo its changes",
			"wait for it, or: sudo fwdbench clean",
		})
	}
}

func (e *exam) guests() {
	_, err := exec.LookPath("qemu-system-x86_64")
	e.check(err != nil, Finding{"qemu", Limit, "there is no QEMU for the vm bed", "sudo apt-get install qemu-system-x86"})
	if err != nil {
		return
	}
	e.checkError("guest images", Limit, guest.CanPrepare(), "run 'fwdbench vm prepare' on Debian and copy its cache here")

	fix := "switch virtualization on in the firmware or the hypervisor, or set count_instructions: true in the profile"
	if errors.Is(unix.Access("/dev/kvm", unix.R_OK|unix.W_OK), unix.EACCES) {
		fix = "sudo usermod -aG kvm $USER, and log in again"
	}
	e.check(!guest.CanAccelerate(), Finding{"kvm", Limit, "without KVM guests are emulated, and their times say nothing about hardware", fix})
}

func (e *exam) ssh(level Level) {
	_, err := exec.LookPath("ssh")
	e.check(err != nil, Finding{"ssh", level, "there is no ssh to reach other hosts with", "sudo apt-get install openssh-client"})
}

// checkError takes the fix from the error, which may end with one after a semicolon.
func (e *exam) checkError(check string, level Level, err error, otherwise string) {
	problem, fix, _ := strings.Cut(fmt.Sprint(err), "; ")
	e.check(err != nil, Finding{check, level, problem, cmp.Or(fix, otherwise)})
}
