// Package machine describes the kernel and CPU that it runs on.
package machine

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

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
	return result.Machine{
		Host:            unix.ByteSliceToString(name.Nodename[:]),
		Kernel:          unix.ByteSliceToString(name.Release[:]),
		CPU:             cmp.Or(cpuModel(string(cpuinfo)), runtime.GOARCH),
		CPUs:            runtime.NumCPU(),
		Mitigations:     mitigationSetting(string(cmdline)),
		Vulnerabilities: vulnerabilities(),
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

// mitigationParameters are the kernel parameters that switch a mitigation.
var mitigationParameters = strings.Fields(`
	mitigations gather_data_sampling indirect_target_selection kpti l1d_flush l1tf mds
	mmio_stale_data nopti nospec_store_bypass_disable nospectre_bhb nospectre_v1 nospectre_v2
	pti reg_file_data_sampling retbleed spec_rstack_overflow spec_store_bypass_disable
	spectre_bhi spectre_v2 spectre_v2_user srbds ssbd tsa tsx_async_abort vmscape`)

// mitigationSetting keeps a host that was booted with mitigations off from
// passing for one with the default.
func mitigationSetting(cmdline string) string {
	var settings []string
	for word := range strings.FieldsSeq(cmdline) {
		if word == "--" { // the rest is for init
			break
		}
		name, _, _ := strings.Cut(word, "=")
		if slices.Contains(mitigationParameters, strings.ReplaceAll(name, "-", "_")) {
			settings = append(settings, word)
		}
	}
	return cmp.Or(strings.Join(settings, " "), "default")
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
