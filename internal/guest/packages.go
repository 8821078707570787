package guest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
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

// kernelPackages matches the names of all that resolveKernel looks for.
const kernelPackages = `^linux-((image|binary|modules|base|headers)-(.*-)?(amd64|common)|(kbuild|source)-[0-9].*)$`

// A kernel is one Debian build of Linux and the packages that it comes in.
// Backports keep an image for longer than its headers and its source.
type kernel struct {
	release string // 6.1.0-59-amd64
	version string // 6.1.195-1, of every package

	image   []debPackage // from 6.19 on, the kernel and its modules come apart
	headers []debPackage // with the common headers and kbuild; or none
	source  []debPackage // one or none
}

var (
	seriesOf = regexp.MustCompile(`^\d+\.\d+`).FindString
	// plainImage leaves out the cloud, real-time and unsigned flavours.
	plainImage = regexp.MustCompile(`^linux-image-\d+\.\d+\.\d+[-+](deb|bpo)?[\d.]*-amd64$`)

	errNoKernel = errors.New("found no such kernel")
)

// resolveKernel finds Debian's current build of a series, or of its default one.
func resolveKernel(c catalog, series string) (kernel, error) {
	image, ok := currentImage(c, series)
	if !ok {
		return kernel{}, errNoKernel
	}
	k := kernel{release: strings.TrimPrefix(image.name, "linux-image-"), version: image.version.String()}
	if k.image, ok = withParts(c, image, "linux-base-", "linux-binary-", "linux-modules-"); !ok {
		return kernel{}, fmt.Errorf("the mirror lacks a part of %s", image.name)
	}
	if headers, ok := c.find("linux-headers-"+k.release, image.version); ok {
		k.headers, _ = withParts(c, headers, "linux-headers-", "linux-kbuild-")
	}
	if source, ok := c.find("linux-source-"+seriesOf(k.version), image.version); ok && k.headers != nil {
		k.source = []debPackage{source}
	}
	return k, nil
}

// currentImage follows the series' metapackage. Where that has moved on to a
// later series, it takes the last build that is left.
func currentImage(c catalog, series string) (debPackage, bool) {
	inSeries := func(p debPackage) bool { return series == "" || seriesOf(p.version.Version) == series }
	meta, ok := c.newest(func(p debPackage) bool {
		return inSeries(p) && (p.name == "linux-image-amd64" || p.name == "linux-image-"+series+"-amd64")
	})
	if ok {
		return c.newest(func(p debPackage) bool {
			return plainImage.MatchString(p.name) && slices.Contains(meta.depends, p.name) && p.version == meta.version
		})
	}
	return c.newest(func(p debPackage) bool { return inSeries(p) && plainImage.MatchString(p.name) })
}

// withParts returns p and the packages it needs whose names have one of the
// prefixes: all of them, or none.
func withParts(c catalog, p debPackage, prefixes ...string) ([]debPackage, bool) {
	all := []debPackage{p}
	for _, name := range p.depends {
		if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		part, ok := c.find(name, p.version)
		if !ok {
			return nil, false
		}
		all = append(all, part)
	}
	return all, true
}

// tools names the compiler and the libraries that the headers ask for.
func (k kernel) tools() []string {
	names := []string{"binutils"} // under the plain names that gcc calls them by
	for _, p := range k.headers {
		for _, name := range p.depends {
			if !strings.HasPrefix(name, "linux-") || strings.HasPrefix(name, "linux-compiler-") {
				names = append(names, name)
			}
		}
	}
	return names
}
