package formats

import (
	"strings"
	"testing"
	"testing/iotest"
)

func TestTextThatEndsWithinALength(t *testing.T) {
	for input, want := range map[string]string{
		"10.1.0.0/24\n10.3.0.0/2":           "the last line breaks off at 10.3.0.0/2",
		"Codes: K - kernel\nB>* 10.2.0.0/1": "the last line breaks off at 10.2.0.0/1",
		"site,prefix\na,2001:db8:1::/4":     "the last line breaks off at 2001:db8:1::/4",
		"10.3.0.0/2\n":                      "prefix list\n10.3.0.0/2",
		"10.1.2.3/24":                       "prefix list\n10.1.2.3/24",
		"128.0.0.0/1":                       "prefix list\n128.0.0.0/1",
	} {
		example{want: want}.check(t, iotest.OneByteReader(strings.NewReader(input)))
	}
}
