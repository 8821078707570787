package formats

import (
	"errors"
	"regexp"
	"strings"
)

// These stand for the prompt of any pager.
const (
	morePrompt = "--More--"
	endPrompt  = "--More--(END)" // it has shown all
)

var (
	pagerPrompt = regexp.MustCompile(`(?:<?-{2,} ?\(?(?i:more)[ \d%]*\)? ?-{2,}>?(?:\((?:\d+%|END)\))?|` +
		`Press any key to continue \(Q to quit\)|Press Q to quit, ?Enter to [a-z ]+ next page\.|` + // SR OS
		`-- \[Q quit[^\]]*down\]|` + // RouterOS
		`^(?:lines \d+-\d+(?:/\d+)?(?: \d+%| \(END\))?|:|\(END\)) *$)` + // less
		`(?: *(?:[qQ]|\^C|\[abort\]) *$)?`) // the echo of leaving it
	// The prompt of less may be any text, such as the file's name. It is in reverse video, and erases the rest of its line.
	lessPrompt = regexp.MustCompile(`^\x1b\[7m[^\x1b]*\x1b\[(?:27)?m\x1b\[K$`)

	// What follows a pager that was left: a prompt, or the end of the connection or of the log.
	afterPager = regexp.MustCompile(`^(?:Script done|(?:Shared c|C)onnection (?:to|closed|reset)|Read from remote host|Timeout, server|packet_write_wait)`)
	anyPrompt  = regexp.MustCompile(`^[^\s#>$%]{2,}[#>$%]`)
	// The line above a prompt of Junos or SR OS, such as "{master}" or "[/]".
	promptContext = regexp.MustCompile(`^[!*]*(\(\w+\))?(\[[^\d].*\]|\{[\w:-]+\}(\[.*\])?)\s*$`)
	// What may follow the last route without an indent: an attribute, a total, a rule or a reply code of BIRD.
	endOfListing = regexp.MustCompile(`^(?:[\w .-]+ : |(?:Paths|Flags|Multipath):|(?:[Tt]otal|Displayed|Processed|No\. of) |[-=]{3,}\s*$|\d{4}(?:-\s|\s*$))`)

	errPagerLeft    = errors.New("truncated at a pager's prompt: capture it again with paging off")
	errPagerSkipped = errors.New("the pager skipped lines here: capture it again with paging off")
)

// withoutPager takes a pager's prompt out of a line, and returns morePrompt, endPrompt or "".
// The line is given as it was written and as it was shown in the end, which may be without the prompt.
func withoutPager(written, shown string) (rest, prompt string) {
	if !mayBePaged(written) || !pagerPrompt.MatchString(written) {
		return shown, ""
	}
	// A log may have lost the backspaces, and kept the blanks that erase the prompt. They are no indent.
	const padding = 4
	if at := pagerPrompt.FindStringIndex(shown); at != nil {
		before, after := shown[:at[0]], shown[at[1]:]
		shown = strings.TrimLeft(before, " ") + pagerPrompt.ReplaceAllString(after[min(indentOf(after), at[1]-at[0]+padding):], "")
	}
	return shown, promptIn(written)
}

// mayBePaged spares most lines the pattern.
func mayBePaged(line string) bool {
	return strings.Contains(line, "--") || strings.Contains(line, "Q to quit") ||
		strings.HasPrefix(line, "lines ") || strings.HasPrefix(line, "(END)") || strings.TrimRight(line, " ") == ":"
}

func promptIn(line string) string {
	if strings.Contains(line, "100%)") || strings.Contains(line, "(END)") {
		return endPrompt
	}
	return morePrompt
}

// A pager follows the lines of a listing, to tell whether all were shown. Its reader resets it at each route.
type pager struct {
	waiting     bool // at its prompt, and no more of the listing has come
	interrupted bool // by a message since then, whose further lines may be indented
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
	case afterPager.MatchString(line), isPrompt(line):
		return errPagerLeft
	case p.resumesWith(line):
		*p = pager{}
	default:
		p.interrupted = true
	}
	return nil
}

// resumesWith reports whether a line without a new route is more of the listing.
// A terminal's messages cannot all be known, so the line must show that it is.
func (p *pager) resumesWith(line string) bool {
	_, nextHop, _ := splitCodes(strings.Fields(line))
	return isAddr(nextHop) || citesPrefix.MatchString(line) || endOfListing.MatchString(line) || indentOf(line) > 0 && !p.interrupted
}

// isPrompt tells "r1#show clock" and "192.0.2.1#" from a route with a remark, such as "10.1.0.0/16#site".
func isPrompt(line string) bool {
	prompt := anyPrompt.FindString(line)
	return prompt != "" && (prompt == strings.TrimSpace(line) || !anyRoute.MatchString(line) && !strings.Contains(line, "::"))
}
