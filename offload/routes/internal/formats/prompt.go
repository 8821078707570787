package formats

import (
	"bytes"
	"slices"
	"strings"
)

// parsePrompt returns the command in a line such as "pe1#show ip route", or nil.
// It goes by the verb, because "r>i" and "B>q" are status codes.
func parsePrompt(line []byte) *command {
	const maxHostWords = 3
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = invisible.ReplaceAll(line, nil)
	}
	line = bytes.TrimSpace(line)
	// "show tech-support" and scripts put the bare command above its output.
	if title := bytes.Trim(line, "-#!`* "); bytes.HasPrefix(title, []byte("show ")) || bytes.HasPrefix(title, []byte("display ")) {
		return newCommand("", title)
	}
	end, typed := findTyped(line)
	if typed == nil {
		return nil
	}
	host := strings.Fields(string(line[:end]))
	if len(host) > maxHostWords || slices.ContainsFunc(host, resemblesRoute) || bytes.ContainsAny(line[:end], `",;`) {
		return nil // a remark beside a route
	}
	c := newCommand(strings.Join(host, " "), typed)
	if c.host == "" && c.has(changeWords) {
		return nil // a line of a script, commented out
	}
	return c
}

// findTyped returns where a prompt ends and the command after it, or nil. A
// prompt may hold several of the characters that end one: "A:pe1>config>router#".
func findTyped(line []byte) (end int, typed []byte) {
	const maxPrompt, promptEnds = 100, "#>$%"
	start := line[:min(len(line), maxPrompt)]
	if end = bytes.IndexAny(start, promptEnds); end < 0 && bytes.HasPrefix(line, []byte("[")) { // Huawei's system view
		end = bytes.IndexByte(line, ']')
	}
	if end < 0 {
		return 0, nil
	}
	if end < len(start) {
		context, _, _ := bytes.Cut(start[end:], []byte(" "))
		end += max(bytes.LastIndexAny(context, promptEnds), 0)
	}
	typed = bytes.TrimLeft(line[end+1:], " ")
	if verb, _, _ := bytes.Cut(typed, []byte(" ")); !isVerb(verb) {
		return 0, nil
	}
	return end, typed
}

func isVerb(w []byte) bool {
	return isOneOf(strings.TrimPrefix(string(w), "/"), routerVerbs) || slices.Contains(shellVerbs, string(w)) ||
		bytes.HasPrefix(w, []byte("/ip")) || bytes.HasPrefix(w, []byte("/routing"))
}
