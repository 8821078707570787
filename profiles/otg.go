package profiles

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// generatorURL refuses a password, which every run directory would keep.
func generatorURL(s string) (string, error) {
	u, err := url.Parse(s)
	switch {
	case err == nil && u.User != nil:
		return "", errors.New("must hold no user or password, since it is stored with the results")
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(s, "?#"):
		return "", fmt.Errorf("%q is not the URL of an Open Traffic Generator; give that of its HTTP API, as in https://tgen1:8443", s)
	}
	return s, nil
}

// portLocation takes any text, as each make of generator has a form of its own.
func portLocation(s string) (string, error) {
	if strings.TrimSpace(s) == "" {
		return "", errors.New("a port has no location; give it as the generator's own manual does")
	}
	return s, nil
}

// fault finds the key that is at odds with another.
func (t Tester) fault() (key, fault string) {
	switch {
	case t.OTG != "" && t.Host != "":
		return "tester.host", "the generator at tester.otg is the tester; remove one of the two keys"
	case t.OTG == "" && t.OTGInsecure:
		return "tester.otg_insecure", "is for a generator; remove the key, or give tester.otg"
	}
	return "", ""
}
