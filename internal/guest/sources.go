package guest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pault.ag/go/debian/version"
)

// debianReleases gives each release's own series, newest first. Its backports
// carry the series from there up to the next release's.
var debianReleases = []struct{ codename, series string }{
	{"trixie", "6.12"},
	{"bookworm", "6.1"},
	{"bullseye", oldestSeries},
}

const oldestSeries = "5.10"

func seriesBefore(a, b string) bool {
	return version.Compare(version.Version{Version: a}, version.Version{Version: b}) < 0
}

// A source is a suite on a mirror.
type source struct{ uri, suite string }

// sources are those of one release of Debian.
type sources []source

// hostSources returns the host's apt sources for its own release.
func hostSources(ctx context.Context, w *workshop) (sources, error) {
	targets, err := output(ctx, w.command(ctx, "apt-get", "indextargets", "--no-release-info",
		"-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache=",
		"--format", "$(REPO_URI) $(RELEASE)", "Identifier: Packages", "Component: main"))
	if err != nil {
		return nil, err
	}
	found := parseSources(string(targets), osRelease("VERSION_CODENAME"))
	if found == nil {
		return nil, unavailable("this host's apt sources name no Debian mirror; add one under /etc/apt")
	}
	return found, nil
}

// parseSources keeps those lines of "URI SUITE" that are the host's release of Debian.
func parseSources(targets, codename string) (found sources) {
	releases := []string{codename, "oldoldstable", "oldstable", "stable", "testing", "unstable", "sid"}
	for line := range strings.Lines(targets) {
		uri, suite, _ := strings.Cut(strings.TrimSpace(line), " ")
		release := strings.TrimSuffix(strings.TrimSuffix(suite, "-security"), "-updates")
		if slices.Contains(releases, release) {
			found.add(uri, suite)
		}
	}
	return found
}

func (s *sources) add(uri, suite string) {
	if !slices.Contains(*s, source{uri, suite}) {
		*s = append(*s, source{uri, suite})
	}
}

// homeOf returns the suites, on the mirrors of s, where Debian publishes a series.
func (s sources) homeOf(series string) (home sources) {
	for _, release := range debianReleases {
		if seriesBefore(series, release.series) {
			continue
		}
		for _, src := range s {
			if strings.HasSuffix(src.suite, "-security") {
				home.add(src.uri, release.codename+"-security")
				continue
			}
			home.add(src.uri, release.codename)
			if series != release.series {
				home.add(src.uri, release.codename+"-backports")
			}
		}
		break
	}
	return home
}

// list is s as a sources.list that trusts only Debian's signature.
func (s sources) list() (list []byte) {
	for _, src := range s {
		list = fmt.Appendf(list, "deb [arch=amd64 target=Packages signed-by=%s] %s %s main\n", keyring.name, src.uri, src.suite)
	}
	return list
}

// String names the suites but not the mirrors, whose addresses may hold passwords.
func (s sources) String() string {
	var suites []string
	for _, src := range s {
		suites = append(suites, src.suite)
	}
	return strings.Join(suites, ", ")
}
