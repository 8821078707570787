package mitigation

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// SwitchedOff names the mitigations that ran in the default boot and are off or
// weaker in this one, sorted: "mds", "spectre_v2 (IBPB)" for a part,
// "spec_rstack_overflow (reduced to IBPB on VMEXIT only)" for a lesser method.
// Both arguments map the names of vulnerability files to their text.
func SwitchedOff(byDefault, booted map[string]string) []string {
	var names []string
	for name, was := range byDefault {
		is := booted[name]
		if Classify(was) == Mitigated && Classify(is) == Off {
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
		if Classify(wording) == Mitigated {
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
	if state := Classify(is); state != Mitigated && state != Off {
		return nil
	}
	var lost []string
	_, oldMethod := headline(was)
	_, newMethod := headline(is)
	if Classify(was) == Mitigated && reach(newMethod) < reach(oldMethod) {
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
