// Package mitigation tells what a kernel made of a mitigation setting, from
// its command line, its log and /sys/devices/system/cpu/vulnerabilities.
//
// The question is what the kernel spends time on, not whether the machine is safe.
package mitigation

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A state is what a kernel does about one vulnerability.
type state string

const (
	unknown     state = "unknown"      // the kernel cannot tell, or its wording is new to us
	notAffected state = "not affected" // there is nothing to mitigate
	mitigated   state = "mitigated"    // a mitigation runs, be it complete or not
	off         state = "off"          // affected, and no mitigation runs
)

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

// classify reads the text of a vulnerability file, or lscpu's version of it.
func classify(wording string) state {
	verdict, method := headline(wording)
	method = strings.ToLower(method)
	switch verdict {
	case "not affected":
		return notAffected
	case "mitigation":
		if hasAnyPrefix(method, "vulnerable", "none") {
			return off
		}
		return mitigated
	case "vulnerable", "processor vulnerable":
		if hasAnyPrefix(method, runsYetVulnerable...) {
			return mitigated
		}
		if method == "" || hasAnyPrefix(method, doesNotRun...) {
			return off
		}
	}
	return unknown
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

// SwitchedOff names the mitigations that ran in the default boot and are off or
// weaker in this one, sorted: "mds", "spectre_v2 (IBPB)" for a part,
// "spec_rstack_overflow (reduced to IBPB on VMEXIT only)" for a lesser method.
// Both arguments map the names of vulnerability files to their text.
func SwitchedOff(byDefault, booted map[string]string) []string {
	var names []string
	for name, was := range byDefault {
		is := booted[name]
		if classify(was) == mitigated && classify(is) == off {
			names = append(names, name)
			continue
		}
		for _, loss := range losses(was, is) {
			names = append(names, fmt.Sprintf("%s (%s)", name, loss))
		}
	}
	slices.Sort(names)
	return names
}

// Changed names the vulnerabilities that read differently in the two boots,
// sorted. A setting may swap or add a mitigation and switch none off; it
// changed nothing only if this is empty.
func Changed(byDefault, booted map[string]string) []string {
	var names []string
	for name, was := range byDefault {
		if booted[name] != was {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// StillOn names the mitigations that run, sorted. Of one that is off, it names
// the parts that run nonetheless.
func StillOn(booted map[string]string) []string {
	var names []string
	for name, wording := range booted {
		if classify(wording) == mitigated {
			names = append(names, name)
			continue
		}
		for part, strength := range parts(wording) {
			if strength > none {
				names = append(names, fmt.Sprintf("%s (%s)", name, part))
			}
		}
	}
	slices.Sort(names)
	return names
}

// A strength orders the variants of one mitigation by how often they run.
type strength int

const (
	none strength = iota
	rarely
	sometimes
	always
)

// losses lists what is weaker in the second wording than in the first.
func losses(was, is string) []string {
	if s := classify(is); s != mitigated && s != off {
		return nil
	}
	var lost []string
	_, oldMethod := headline(was)
	_, newMethod := headline(is)
	if classify(was) == mitigated && reach(newMethod) < reach(oldMethod) {
		lost = append(lost, "reduced to "+newMethod)
	}
	if strings.Contains(is, "eBPF") { // this warning takes the place of the parts
		return lost
	}
	left := parts(is)
	for part, had := range parts(was) {
		has, listed := left[part]
		// VMX is listed only while the KVM module is loaded.
		if has < had && (listed || part != "VMX") {
			lost = append(lost, part)
		}
	}
	return lost
}

var (
	guestsOnly = regexp.MustCompile(`on VMEXIT|buffers VM$|^Reduced Speculation|^microcode$`)
	somePaths  = regexp.MustCompile(`via prctl|on context switch|user/kernel boundary`)
)

func reach(method string) strength {
	switch {
	case guestsOnly.MatchString(method):
		return rarely
	case somePaths.MatchString(method):
		return sometimes
	}
	return always
}

// Older kernels, and arm64, set the parts off with commas.
var partPattern = regexp.MustCompile(`[;,] (IBPB|STIBP|IBRS_FW|RSB filling|PBRSB-eIBRS|BHI|BHB|VMX)\b ?([^;,]*)`)

// parts returns the lesser mitigations that follow the main one on its line.
func parts(wording string) map[string]strength {
	found := map[string]strength{}
	line := strings.Replace(plain(wording), "Mitigation;", "Mitigation", 1)
	for _, match := range partPattern.FindAllStringSubmatch(line, -1) {
		switch part, how := match[1], strings.ToLower(match[2]); {
		case hasAnyPrefix(how, "disabled", "vulnerable", "not affected", "ept disabled", "flush not necessary"):
			found[part] = none
		case strings.HasPrefix(how, "conditional"):
			found[part] = sometimes
		default:
			found[part] = always
		}
	}
	return found
}
