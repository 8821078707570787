// Package machine reads the facts of the kernel, CPUs and ports that it runs
// on. It changes nothing and needs no privilege but for the kernel's log.
package machine

import (
	"cmp"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/internal/mitigation"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Describe gathers the facts of this machine.
func Describe() (result.Machine, error) {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return result.Machine{}, err
	}
	m, err := Local.describe()
	if err != nil {
		return result.Machine{}, err
	}
	m.Host = unix.ByteSliceToString(name.Nodename[:])
	m.Kernel = unix.ByteSliceToString(name.Release[:])
	m.CPUs = runtime.NumCPU()
	m.KernelLog, m.NoKernelLog = bootLog()
	return m, nil
}

func (r Root) describe() (result.Machine, error) {
	// An unread command line would pass for one with the default mitigations.
	cmdline, err := r.read("proc/cmdline")
	if err != nil {
		return result.Machine{}, err
	}
	cpu := cpuFields(r.Text("proc/cpuinfo"))
	return result.Machine{
		Compiler:        compiler(r.Text("proc/version")),
		CPU:             cmp.Or(cpuModel(cpu), runtime.GOARCH),
		Microcode:       cpu["microcode"],
		Hypervisor:      slices.Contains(strings.Fields(cpu["flags"]), "hypervisor"),
		Cmdline:         cmdline,
		Mitigations:     mitigation.Setting(cmdline),
		Vulnerabilities: r.vulnerabilities(),
		Governor:        r.governor(),
		FrequencyKHz:    r.frequency(),
		Boost:           r.boost(),
		SMT:             onOff[r.Text(cpuDir, "smt/active")],
		Isolated:        r.Text(cpuDir, "isolated"),
		NoHZFull:        strings.TrimSuffix(r.Text(cpuDir, "nohz_full"), "(null)"),
		IdleStates:      r.idleStates(),
	}, nil
}

// cpuFields returns those of the last CPU in /proc/cpuinfo.
func cpuFields(cpuinfo string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(cpuinfo) {
		key, value, _ := strings.Cut(line, ":")
		fields[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	return fields
}

func cpuModel(fields map[string]string) string {
	if part := fields["CPU part"]; part != "" { // Arm gives numbers, not a name
		return "Arm implementer " + fields["CPU implementer"] + " part " + part
	}
	return fields["model name"]
}

// /proc/version reads: Linux version RELEASE (USER@HOST) (COMPILER) #BUILD.
var versionPattern = regexp.MustCompile(`^Linux version \S+ \(.*?\) \((.*?)\) #`)

func compiler(version string) string {
	if match := versionPattern.FindStringSubmatch(version); match != nil {
		return match[1]
	}
	return ""
}

func (r Root) vulnerabilities() map[string]string {
	states := map[string]string{}
	for _, file := range r.glob(cpuDir, "vulnerabilities/*") {
		if state, err := r.read(file); err == nil {
			states[path.Base(file)] = state
		}
	}
	return states
}
