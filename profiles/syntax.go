package profiles

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
)

// slips are hard to see in a file, and YAML's errors do not name them.
var slips = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile("(?m)^```"), "the line is a Markdown fence; remove it"},
	{regexp.MustCompile(`(?m)^ *\t`), "the line is indented with a tab, which YAML does not allow; use spaces"},
	{regexp.MustCompile(`(?m)^[^#\n]*\x{a0}`), "the line has a no-break space; use a plain one"},
}

// syntaxError keeps the parser's words, since a slip may stand where it is harmless.
func syntaxError(name string, text []byte, err error, hint string) error {
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(text); at != nil {
			return fmt.Errorf("%s:%d: %s (%w)", name, 1+bytes.Count(text[:at[0]], []byte("\n")), slip.message, err)
		}
	}
	return fmt.Errorf("%s: %w; %s", name, err, hint)
}

var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}`)

// joinSurrogates rewrites the one escape of JSON that YAML lacks.
func joinSurrogates(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return surrogatePair.ReplaceAllFunc(text, func(escape []byte) []byte {
		var s string
		_ = json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &s) // valid by the pattern
		quoted, _ := json.Marshal(s)
		return quoted[1 : len(quoted)-1]
	})
}
