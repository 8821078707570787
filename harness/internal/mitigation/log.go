package mitigation

import (
	"regexp"
	"slices"
	"strings"
)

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
