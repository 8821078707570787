package guest

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A kernel is one Debian build of Linux and the packages that it comes in.
type kernel struct {
	release string // 6.1.0-59-amd64
	version string // 6.1.195-1, of every package

	image   string
	headers []string // with the common headers and kbuild
	source  string
}

func (k kernel) packages() []string { return append([]string{k.image, k.source}, k.headers...) }

var seriesOf = regexp.MustCompile(`^\d+\.\d+`).FindString

// resolveKernel follows the metapackage of a series to Debian's current build.
func resolveKernel(show func(name string) (debPackage, error), series string) (kernel, error) {
	meta, err := show("linux-image-amd64")
	if err != nil {
		return kernel{}, err
	}
	// Only a series other than the release's own has a metapackage in its name.
	if own := seriesOf(meta.version); series != "" && series != own {
		name := "linux-image-" + series + "-amd64"
		if meta, err = show(name); errors.Is(err, errNoPackage) {
			return kernel{}, unavailable("this release of Debian has no Linux %s (no package %s); its own series is %s", series, name, own)
		} else if err != nil {
			return kernel{}, err
		}
	}
	images := meta.dependsOn("linux-image-")
	if len(images) != 1 {
		return kernel{}, fmt.Errorf("the kernel's metapackage depends on %q, not on one image", meta.depends)
	}
	k := kernel{
		release: strings.TrimPrefix(images[0], "linux-image-"),
		version: meta.version,
		image:   images[0],
		source:  "linux-source-" + seriesOf(meta.version),
	}
	k.headers = []string{"linux-headers-" + k.release}
	headers, err := show(k.headers[0])
	if err != nil {
		return kernel{}, err
	}
	k.headers = append(k.headers, headers.dependsOn("linux-headers-")...)
	k.headers = append(k.headers, headers.dependsOn("linux-kbuild-")...)
	return k, nil
}

func (p debPackage) dependsOn(prefix string) (names []string) {
	for _, name := range p.depends {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	return names
}
