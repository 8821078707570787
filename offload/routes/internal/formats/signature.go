package formats

import (
	"bytes"
	"regexp"
	"strings"
)

// A lineStart matches text in which any line starts with a pattern. It is tried
// at those starts alone: the regexp package would try at every byte.
type lineStart struct{ anchored *regexp.Regexp }

// signature joins patterns for the start of a line, in which ADDR stands for
// an address.
func signature(patterns ...string) *lineStart {
	joined := regexp.MustCompile(`\bADDR\b`).ReplaceAllLiteralString(strings.Join(patterns, "|"), `[\da-f]*[.:][\da-f.:]+`)
	return &lineStart{regexp.MustCompile(`(?im)\A(?:` + morePrompt + `)?"?[ \t]*(?:` + joined + `)`)}
}

func (s *lineStart) Match(text []byte) bool {
	for len(text) > 0 {
		if text[0] != '\n' && s.anchored.Match(text) {
			return true
		}
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return false
}

func (s *lineStart) MatchString(text string) bool { return s.Match([]byte(text)) }
