package guest

import (
	"fmt"
	"strings"

	"pault.ag/go/debian/version"
)

// A debPackage is one version of a package.
type debPackage struct {
	name    string
	version version.Version
	depends []string // names; of alternatives, the first
}

type catalog []debPackage

// parseCatalog reads what apt-cache shows. Debian's Go library for this would
// link OpenPGP into the binary.
func parseCatalog(stanzas string) (c catalog, err error) {
	for stanza := range strings.SplitSeq(stanzas, "\n\n") {
		var p debPackage
		for line := range strings.SplitSeq(stanza, "\n") {
			switch field, value, _ := strings.Cut(line, ": "); field {
			case "Package":
				p.name = value
			case "Version":
				if p.version, err = version.Parse(value); err != nil {
					return nil, fmt.Errorf("the version of %s: %w", p.name, err)
				}
			case "Depends":
				for relation := range strings.SplitSeq(value, ", ") {
					name, _, _ := strings.Cut(relation, " ")
					p.depends = append(p.depends, name)
				}
			}
		}
		if p.name != "" {
			c = append(c, p)
		}
	}
	return c, nil
}

// newest returns the highest version among the packages that match.
func (c catalog) newest(match func(debPackage) bool) (best debPackage, ok bool) {
	for _, p := range c {
		if match(p) && (!ok || version.Compare(p.version, best.version) > 0) {
			best, ok = p, true
		}
	}
	return best, ok
}

// find returns one version of a package.
func (c catalog) find(name string, v version.Version) (debPackage, bool) {
	return c.newest(func(p debPackage) bool { return p.name == name && p.version == v })
}
