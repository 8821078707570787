package formats

import (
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
		`Press <SPACE> to continue or <Q> to quit:|` + // EXOS
		`^(?:lines \d+-\d+(?:/\d+)?(?: \d+%| \(END\))?|:|\(END\)) *$)` + // less
		`(?: *(?:[qQ]|\^C|\[abort\]) *$)?`) // the echo of leaving it
	// The prompt of less may be any text, such as the file's name. It is in reverse video, and erases the rest of its line.
	lessPrompt = regexp.MustCompile(`^\x1b\[7m[^\x1b]*\x1b\[(?:27)?m\x1b\[K$`)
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
	return strings.Contains(line, "--") || strings.Contains(line, " to quit") ||
		strings.HasPrefix(line, "lines ") || strings.HasPrefix(line, "(END)") || strings.TrimRight(line, " ") == ":"
}

func promptIn(line string) string {
	if strings.Contains(line, "100%)") || strings.Contains(line, "(END)") {
		return endPrompt
	}
	return morePrompt
}
