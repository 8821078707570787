package guest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"pault.ag/go/debian/version"

	"github.com/fwdbench/fwdbench/internal/errs"
)

// aptConfig is read after the host's configuration. That still gives proxies
// and credentials, but its state, its sources and its hooks are left alone.
const aptConfig = `
Dir::State "%[1]s";
Dir::State::lists "%[1]s/lists";
Dir::State::status "/dev/null";
Dir::Cache "%[1]s";
Dir::Cache::archives "archives";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "";
Dir::Log "%[1]s";
Dir::Etc::sourcelist "%[1]s/sources.list";
Dir::Etc::sourceparts "/dev/null";
Dir::Etc::preferences "/dev/null";
Dir::Etc::preferencesparts "/dev/null";
Debug::NoLocking "true";
APT::Default-Release "";
Acquire::Retries "3";
#clear AptCli::Hooks;
#clear APT::Install;
#clear APT::Update;
APT::Update::Error-Mode "any";
`

// apt is a private instance of Debian's package manager.
type apt struct {
	cache *buildCache
	dir   string
	// updateErr is no failure by itself: a source that looked like Debian's may
	// have been someone else's.
	updateErr error
}

// openApt fetches the package lists of some sources.
func openApt(ctx context.Context, cache *buildCache, from sources) (*apt, error) {
	cache.progress("reading the package lists of " + from.String())
	dir, err := os.MkdirTemp(cache.scratch, "apt")
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o755),
		os.WriteFile(filepath.Join(dir, "sources.list"), from.list(), 0o600),
		os.WriteFile(filepath.Join(dir, "apt.conf"), fmt.Appendf(nil, aptConfig, dir), 0o600),
	)
	if err != nil {
		return nil, err
	}
	a := &apt{cache: cache, dir: dir}
	if _, a.updateErr = output(ctx, a.command(ctx, "apt-get", "update")); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if a.updateErr != nil {
		cache.progress("some package lists could not be read, so the kernel may not be Debian's latest")
	}
	return a, nil
}

func (a *apt) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	return a.cache.command(ctx, program, append([]string{"-c", filepath.Join(a.dir, "apt.conf")}, args...)...)
}

// catalog describes every version of the packages whose names match a regular expression.
func (a *apt) catalog(ctx context.Context, names string) (catalog, error) {
	out, err := output(ctx, a.command(ctx, "apt-cache", "show", "--all-versions", `?name("`+names+`")`))
	if err != nil && !strings.Contains(err.Error(), "No packages found") {
		return nil, err
	}
	return parseCatalog(string(out))
}

// extract downloads packages and unpacks them into root.
func (a *apt) extract(ctx context.Context, root string, packages []debPackage) error {
	args := []string{"download"}
	for _, p := range packages {
		args = append(args, p.name+"="+p.version.String())
	}
	return a.fetch(ctx, root, args...)
}

// fetch unpacks into root whatever apt-get downloads, without running its scripts.
func (a *apt) fetch(ctx context.Context, root string, args ...string) error {
	dir, err := os.MkdirTemp(a.dir, "debs")
	if err != nil {
		return err
	}
	get := a.command(ctx, "apt-get", append(args, "-o", "Dir::Cache::archives="+dir)...)
	get.Dir = dir // where "download" puts them
	if _, err := output(ctx, get); err != nil {
		return err
	}
	debs, _ := filepath.Glob(filepath.Join(dir, "*.deb"))
	if debs == nil {
		return fmt.Errorf("apt-get left no files for %s", strings.Join(args, " "))
	}
	for _, deb := range debs {
		if _, err := output(ctx, a.cache.command(ctx, "dpkg-deb", "--extract", deb, root)); err != nil {
			return err
		}
	}
	return nil
}

// debianReleases gives each release's own series, newest first. Its backports
// carry the series from there up to the next release's.
var debianReleases = []struct{ codename, series string }{
	{"trixie", "6.12"},
	{"bookworm", "6.1"},
	{"bullseye", oldestSeries},
}

const oldestSeries = "5.10"

func versionBefore(a, b string) bool {
	return version.Compare(version.Version{Version: a}, version.Version{Version: b}) < 0
}

// A source is a suite on a mirror.
type source struct{ uri, suite string }

// sources are those of one release of Debian.
type sources []source

// hostSources returns the host's apt sources for its own release.
func hostSources(ctx context.Context, cache *buildCache) (sources, error) {
	targets, err := output(ctx, cache.command(ctx, "apt-get", "indextargets", "--no-release-info",
		"-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache=",
		"--format", "$(REPO_URI) $(RELEASE)", "Identifier: Packages", "Component: main"))
	if err != nil {
		return nil, err
	}
	found := parseSources(string(targets), osRelease("VERSION_CODENAME"))
	if found == nil {
		return nil, errs.Inputf("this host's apt sources name no Debian mirror; add one under /etc/apt")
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
		if versionBefore(series, release.series) {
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
