package formats

import (
	"errors"
	"regexp"
	"strings"
)

var (
	// The end of the connection, of the login or of the log.
	sessionEnd = regexp.MustCompile(`^\s*(?:Script done|(?:Shared c|C)onnection (?:to|closed|reset)|Read from remote host|Timeout, server|packet_write_wait|` +
		`Configuration console time out|\S+ (?:con|tty|vty)\d+ is now available)`)
	cliPrompt = regexp.MustCompile(`^[^\s#>$%]{2,}[#>$%]`)
	// The line above a prompt of Junos or SR OS, such as "{master}" or "[/]".
	promptContext = regexp.MustCompile(`^[!*]*(\(\w+\))?(\[[^\d].*\]|\{[\w:-]+\}(\[.*\])?)\s*$`)

	// What a listing may have after its last route.
	listingTail = regexp.MustCompile(`^(?:[\w .-]+ : |(?:Paths|Flags|Multipath):|` + // attributes
		`[Tt]otal [A-Za-z]|(?:Displayed|Processed|No\. of) |\S+: \d+ destinations|\(\d+ rows?\)|` + // totals
		`set |(?:end|return|[\]}];?)\s*$|` + // configuration
		`\d{4}(?:-\s|\s*$))`) // reply codes of BIRD
	// What a message or a banner may have as well.
	indentOrRule = regexp.MustCompile(`^(?:\s|={3,}\s*$)`)

	errPagerLeft    = errors.New("truncated at a pager's prompt: capture it again with paging off")
	errPagerSkipped = errors.New("the pager skipped lines here: capture it again with paging off")
)

// A pager follows the lines of a listing, to tell whether all were shown. Its reader resets it at each route.
type pager struct {
	waiting     bool // at its prompt, and no more of the listing has come
	interrupted bool // by other text since then
}

// follow takes the results of [asDisplayed] for the next line.
func (p *pager) follow(line, prompt string) error {
	if prompt != "" {
		*p = pager{waiting: prompt == morePrompt}
	}
	switch {
	case strings.HasPrefix(line, "...skipping"), line == "filtering...": // after a search or a jump
		return errPagerSkipped
	case !p.waiting, strings.TrimSpace(line) == "", promptContext.MatchString(line):
	case sessionEnd.MatchString(line), isCLIPrompt(line):
		return errPagerLeft
	case p.resumesWith(line):
		*p = pager{}
	default:
		p.interrupted = true
	}
	return nil
}

// resumesWith reports whether line is more of the listing. A terminal's
// messages cannot all be known, so the line must show that it is.
func (p *pager) resumesWith(line string) bool {
	if isLogMessage(line) || sessionEnd.MatchString(line) {
		return false
	}
	_, address, _ := splitCodes(strings.Fields(line))
	return address != "" || citesPrefix.MatchString(line) || listingTail.MatchString(line) || !p.interrupted && indentOrRule.MatchString(line)
}

// isCLIPrompt tells "r1#ping" and "192.0.2.1#" from "10.1.0.0/16#site" and from a row that starts with "V*>".
func isCLIPrompt(line string) bool {
	line = strings.TrimRight(line, " ")
	prompt := cliPrompt.FindString(line)
	isRow := anyRoute.MatchString(line) || strings.Contains(line, "::") || strings.Contains(line, "   ")
	return prompt == line || prompt != "" && !isRow || parseShellPrompt(line) != nil
}

// resumesInPlace reports whether what took the place of a pager's prompt is more of a listing or of JSON.
func resumesInPlace(written, shown string) bool {
	if strings.HasSuffix(written, "  "+shown) && !isCLIPrompt(shown) {
		shown = " " + shown // its indent may have gone with the blanks that erase the prompt
	}
	return new(pager).resumesWith(shown) || strings.ContainsAny(shown[:1], `{}[]"`) && !isCLIPrompt(shown)
}

// checkPager refuses the text after a JSON value if it has a pager's prompt.
func checkPager(text []byte) error {
	var p pager
	for line := range strings.Lines(string(text)) {
		if err := p.follow(asDisplayed(strings.TrimSuffix(line, "\n"))); err != nil {
			return err
		}
	}
	if p.waiting {
		return errPagerLeft
	}
	return nil
}
