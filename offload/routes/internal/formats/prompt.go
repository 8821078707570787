package formats

import (
	"slices"
	"strings"
	"unicode"
)

// parsePrompt returns the command in a line such as "pe1#show ip route", or nil.
func parsePrompt(line []byte) *command {
	_, c := new(prompts).read(line)
	return c
}

// prompts tells the commands in a log from their output.
type prompts struct {
	last string // the prompt of the last command, up to its last character
}

// read returns what a line adds to the output as it was displayed, and the
// command that ends the output. A pager's prompt stays unless the listing goes on in its line.
func (p *prompts) read(line []byte) (output []byte, next *command) {
	line = withoutTimestamp(line)
	text, ended := strings.CutSuffix(string(line), "\n")
	shown, paged := asDisplayed(text)
	next = p.parse(shown)
	switch {
	case paged != "" && (next != nil || strings.TrimSpace(shown) == ""):
		shown = paged
	case paged != "" && !resumesInPlace(text, shown):
		shown = paged + shown
	case next != nil:
		return nil, next
	case shown == text:
		return line, nil
	}
	if ended {
		shown += "\n"
	}
	return []byte(shown), next
}

// parse goes by the verb, because "r>i" and "B>q" are status codes. A prompt
// that has been seen, or is a shell's, may have any command or none.
func (p *prompts) parse(line string) *command {
	const maxHostWords = 3
	line = strings.TrimSpace(line)
	// "show tech-support" and scripts put the bare command above its output.
	if title := strings.Trim(line, "-#!`* "); strings.HasPrefix(title, "show ") || strings.HasPrefix(title, "display ") {
		return newCommand("", title)
	}
	end, typed := findTyped(line)
	if typed == "" {
		if typed, seen := strings.CutPrefix(line, p.last); seen && p.last != "" {
			return newCommand(strings.TrimSpace(p.last[:len(p.last)-1]), typed)
		}
		return parseShellPrompt(line)
	}
	host := strings.Fields(line[:end])
	if len(host) > maxHostWords || slices.ContainsFunc(host, resemblesRoute) || strings.ContainsAny(line[:end], `",;`) {
		return nil // a remark beside a route
	}
	c := newCommand(strings.Join(host, " "), typed)
	if c.host == "" && c.has(changeWords) {
		return nil // a line of a script, commented out
	}
	if len(c.host) > 1 && strings.ContainsFunc(c.host, unicode.IsLetter) || line[end] == '$' { // the others start comments and routes too
		p.last = line[:end+1]
	}
	return c
}

// findTyped returns where a prompt ends and the command after it, or "". A
// prompt may hold several of the characters that end one: "A:pe1>config>router#".
func findTyped(line string) (end int, typed string) {
	const maxPrompt, promptEnds = 100, "#>$%"
	start := line[:min(len(line), maxPrompt)]
	if end = strings.IndexAny(start, promptEnds); end < 0 && strings.HasPrefix(line, "[") { // Huawei's system view
		end = strings.IndexByte(line, ']')
	}
	if end < 0 {
		return 0, ""
	}
	if end < len(start) {
		context, _, _ := strings.Cut(start[end:], " ")
		end += max(strings.LastIndexAny(context, promptEnds), 0)
	}
	typed = strings.TrimLeft(line[end+1:], " ")
	if verb, _, _ := strings.Cut(typed, " "); !isVerb(verb) {
		return 0, ""
	}
	return end, typed
}

func isVerb(w string) bool {
	return isOneOf(strings.TrimPrefix(w, "/"), routerVerbs) || slices.Contains(shellVerbs, w) || wrappers[w].remote ||
		strings.HasSuffix(w, "bin/ip") || strings.HasPrefix(w, "/ip") || strings.HasPrefix(w, "/routing")
}
