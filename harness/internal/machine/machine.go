// Package machine describes the kernel and CPU that it runs on.
package machine

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/harness/internal/mitigation"
	"github.com/fwdbench/fwdbench/harness/result"
)

// Describe gathers the facts.
func Describe() (result.Machine, error) {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return result.Machine{}, err
	}
	cpuinfo, err := os.ReadFile("/proc/cpuinfo")
	if err != nil {
		return result.Machine{}, err
	}
	cmdline, err := os.ReadFile("/proc/cmdline")
	if err != nil {
		return result.Machine{}, err
	}
	log, whyNoLog := bootLog()
	return result.Machine{
		Host:            unix.ByteSliceToString(name.Nodename[:]),
		Kernel:          unix.ByteSliceToString(name.Release[:]),
		CPU:             cmp.Or(cpuModel(string(cpuinfo)), runtime.GOARCH),
		CPUs:            runtime.NumCPU(),
		Mitigations:     mitigation.Setting(string(cmdline)),
		Vulnerabilities: vulnerabilities(),
		Cmdline:         strings.TrimSpace(string(cmdline)),
		KernelLog:       log,
		NoKernelLog:     whyNoLog,
	}, nil
}

func cpuModel(cpuinfo string) string {
	fields := map[string]string{}
	for line := range strings.Lines(cpuinfo) {
		key, value, _ := strings.Cut(line, ":")
		fields[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	if part := fields["CPU part"]; part != "" { // Arm gives numbers, not a name
		return "Arm implementer " + fields["CPU implementer"] + " part " + part
	}
	return fields["model name"]
}

func vulnerabilities() map[string]string {
	states := map[string]string{}
	files, _ := filepath.Glob("/sys/devices/system/cpu/vulnerabilities/*") // fails only on a bad pattern
	for _, file := range files {
		if state, err := os.ReadFile(file); err == nil {
			states[filepath.Base(file)] = strings.TrimSpace(string(state))
		}
	}
	return states
}
