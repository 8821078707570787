// Package mitigation tells what a kernel made of a mitigation setting, from
// its command line, its log and /sys/devices/system/cpu/vulnerabilities.
//
// The question is what the kernel spends time on, not whether the machine is safe.
package mitigation

import (
	"slices"
	"strings"
)

// A State is what a kernel does about one vulnerability.
type State int

// The states.
const (
	Unknown     State = iota // the kernel cannot tell, or its wording is new to us
	NotAffected              // there is nothing to mitigate
	Mitigated                // a mitigation runs, be it complete or not
	Off                      // affected, and no mitigation runs
)

func (s State) String() string {
	return [...]string{"unknown", "not affected", "mitigated", "off"}[s]
}

// What may follow "Vulnerable", as in arch/x86/kernel/cpu/bugs.c and
// arch/arm64/kernel/proton-pack.c.
var (
	runsYetVulnerable = []string{
		"safe ret", "clear cpu buffers attempted", "lfence", "eibrs",
		"untrained return thunk", "unprivileged ebpf enabled", "minimal",
	}
	doesNotRun = []string{
		"no microcode", "microcode, no safe ret", "__user pointer sanitization and usercopy barriers only",
		"ibpb", "stibp", "smt", // parts, on kernels that set them off with commas
	}
)

// Classify reads the text of a vulnerability file, or lscpu's version of it.
func Classify(wording string) State {
	verdict, method := headline(wording)
	method = strings.ToLower(method)
	switch verdict {
	case "not affected":
		return NotAffected
	case "mitigation":
		if hasAnyPrefix(method, "vulnerable", "none") {
			return Off
		}
		return Mitigated
	case "vulnerable", "processor vulnerable":
		if hasAnyPrefix(method, runsYetVulnerable...) {
			return Mitigated
		}
		if method == "" || hasAnyPrefix(method, doesNotRun...) {
			return Off
		}
	}
	return Unknown
}

// headline splits "Mitigation: Retpolines; IBPB: conditional" into
// "mitigation" and "Retpolines".
func headline(wording string) (verdict, method string) {
	line := strings.TrimPrefix(plain(wording), "KVM ")
	line = strings.Replace(line, "Mitigation;", "Mitigation", 1) // lscpu's
	line, _, _ = strings.Cut(line, ";")
	for _, verdict := range []string{"not affected", "mitigation", "vulnerable", "processor vulnerable"} {
		if len(line) >= len(verdict) && strings.EqualFold(line[:len(verdict)], verdict) {
			return verdict, strings.Trim(line[len(verdict):], " ,")
		}
	}
	return "", ""
}

// plain drops the colons, as lscpu does.
func plain(wording string) string {
	return strings.ReplaceAll(strings.TrimSpace(wording), ":", "")
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}
