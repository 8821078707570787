package mitigation

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Ignored says why the kernel did not honour a setting of one or more words,
// or returns "". KernelLog holds messages without their timestamps, such as
// [Excerpt] keeps. Without a log, only what the command line and the release
// give away is found.
func Ignored(setting, cmdline, release string, kernelLog []string) string {
	if setting == "default" {
		return ""
	}
	for word := range strings.FieldsSeq(setting) {
		if why := ignoredWord(word, cmdline, release, kernelLog); why != "" {
			return why
		}
	}
	return ""
}

func ignoredWord(word, cmdline, release string, log []string) string {
	if why := notInForce(word, cmdline); why != "" {
		return why
	}
	name, value := split(word)
	if line := complaint(name, log); line != "" {
		return fmt.Sprintf("Linux %s did not accept %s; it logged: %s", release, word, line)
	}
	if passedToInit(name, log) && !readUnregistered(word, log) {
		return fmt.Sprintf("Linux %s does not know the parameter %s", release, name)
	}
	if values := parameters[name].values; values != nil && !slices.Contains(values, value) {
		return fmt.Sprintf("Linux ignores %s; %s takes %s", word, name, strings.Join(values, " or "))
	}
	// The log has the last word, since distributions backport.
	if len(log) == 0 && name == "mitigations" && strings.Contains(value, "no_") && before(release, 6, 17) {
		return fmt.Sprintf("Linux %s ignores %s; attack vectors came with 6.17", release, word)
	}
	return ""
}

func notInForce(word, cmdline string) string {
	name, value := split(word)
	why := word + " is not on the kernel's command line"
	present := false
	for _, other := range kernelWords(cmdline) {
		switch n, v := split(other); {
		case n == name && v == value:
			present, why = true, ""
		case n == name && present:
			why = fmt.Sprintf("%s is overridden by %s, later on the kernel's command line", word, other)
		}
	}
	return why
}

var refusal = regexp.MustCompile(`(?i)unsupported|ignoring|unknown .*option|switching to auto|not compiled|` +
	`not support|only supported|depends on|not compatible|disable failed`)

// complaint returns the message in which the kernel refused the parameter's value.
func complaint(name string, log []string) string {
	prefix := parameters[name].logsAs
	for _, line := range log {
		if malformed, ok := strings.CutPrefix(line, malformedOption); ok {
			if n, _ := split(strings.Trim(malformed, "'")); n == name {
				return line
			}
		}
		if prefix != "" && strings.HasPrefix(line, prefix) && refusal.MatchString(line) {
			return line
		}
	}
	return ""
}

// passedToInit reports whether nothing in the kernel had registered the parameter.
func passedToInit(name string, log []string) bool {
	for _, line := range log {
		// Before 5.14 the only trace is in the list of what init was given.
		words, ok := strings.CutPrefix(line, initItem)
		if match := unknownParameters.FindStringSubmatch(line); match != nil {
			words, ok = match[1], true
		}
		if ok && slices.ContainsFunc(strings.Fields(words), func(w string) bool { n, _ := split(w); return n == name }) {
			return true
		}
	}
	return false
}

// readUnregistered reports whether x86 searches the command line for the word
// by itself, and so honours it while calling it unknown. That search does not
// take - for _.
func readUnregistered(word string, log []string) bool {
	name, _, _ := strings.Cut(word, "=")
	onArm := slices.ContainsFunc(log, func(line string) bool { return strings.HasPrefix(line, armBanner) })
	return name == "nokaslr" || !onArm && slices.Contains([]string{
		"nopti", "pti", "nospectre_v2", "spectre_v2", "spectre_v2_user", "nospec_store_bypass_disable",
		"spec_store_bypass_disable", "tsx", "clearcpuid", "dis_ucode_ldr", "split_lock_detect",
	}, name)
}

func before(release string, major, minor int) bool {
	var a, b int
	if _, err := fmt.Sscanf(release, "%d.%d", &a, &b); err != nil {
		return false
	}
	return a < major || a == major && b < minor
}

// How the kernel's messages begin.
const (
	banner          = "Linux version " // before any parameter is parsed
	malformedOption = "Malformed early option "
	armBanner       = "Booting Linux on physical CPU"
	initList        = "  with " // arguments, or environment
	initItem        = "    "
)

var (
	unknownParameters = regexp.MustCompile(`^Unknown (?:kernel )?command line parameters(?::| ")([^"]*)`)
	aboutMitigations  = regexp.MustCompile(`(?i)mitigation|vulnerable|spectre|speculative|page tables? isolation|` +
		`^(RETBleed|ITS|GDS|VMSCAPE|Transient Scheduler Attacks):`)
)

// Excerpt keeps those messages of a kernel's log that bear on parameters and
// mitigations. It returns nil if the log no longer reaches back to the boot,
// for then the lack of a complaint proves nothing.
func Excerpt(log []string) []string {
	if !slices.ContainsFunc(log, func(line string) bool { return strings.HasPrefix(line, banner) }) {
		return nil
	}
	var kept []string
	inInitList := false
	for _, line := range log {
		inInitList = strings.HasPrefix(line, initList) || inInitList && strings.HasPrefix(line, initItem)
		if inInitList || hasAnyPrefix(line, banner, malformedOption, armBanner) ||
			unknownParameters.MatchString(line) || aboutMitigations.MatchString(line) {
			if !slices.Contains(kept, line) {
				kept = append(kept, line)
			}
		}
	}
	return kept
}
