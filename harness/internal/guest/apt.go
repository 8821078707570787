package guest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// aptConfig is read after the host's configuration. That still gives proxies
// and credentials, but its state, its sources and its hooks are left alone.
const aptConfig = `
Dir::State "%[1]s";
Dir::State::lists "%[1]s/lists";
Dir::State::status "/dev/null";
Dir::Cache "%[1]s";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "";
Dir::Etc::sourcelist "%[1]s/sources.list";
Dir::Etc::sourceparts "/dev/null";
Dir::Etc::preferences "/dev/null";
Dir::Etc::preferencesparts "/dev/null";
APT::Default-Release "";
Acquire::Retries "3";
#clear APT::Update;
APT::Update::Error-Mode "any";
`

// apt is a private instance of Debian's package manager.
type apt struct {
	w *workshop
	// updateErr is no failure by itself: a source that looked like Debian's may
	// have been someone else's.
	updateErr error
}

// openApt fetches the package lists from the mirrors that the host uses.
func openApt(ctx context.Context, w *workshop) (*apt, error) {
	targets, err := output(ctx, w.command(ctx, "apt-get", "indextargets", "--no-release-info",
		"-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache=",
		"--format", "$(REPO_URI) $(RELEASE)", "Identifier: Packages", "Component: main"))
	if err != nil {
		return nil, err
	}
	sources := debianSources(string(targets), osRelease("VERSION_CODENAME"))
	if sources == "" {
		return nil, unavailable("this host's apt sources name no Debian mirror; add one under /etc/apt")
	}
	err = errors.Join(
		os.MkdirAll(w.path("apt", "lists", "partial"), 0o755),
		os.WriteFile(w.path("apt", "sources.list"), []byte(sources), 0o600),
		os.WriteFile(w.path("apt", "apt.conf"), fmt.Appendf(nil, aptConfig, w.path("apt")), 0o600),
	)
	if err != nil {
		return nil, err
	}
	a := &apt{w: w}
	if _, a.updateErr = a.run(ctx, "apt-get", "update"); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if a.updateErr != nil {
		w.progress("some package lists could not be read, so the kernel may not be Debian's latest")
	}
	return a, nil
}

// debianSources turns lines of "URI SUITE" into a sources.list of those that
// are the host's release of Debian. Only Debian's signature is trusted.
func debianSources(targets, codename string) string {
	releases := []string{codename, "oldoldstable", "oldstable", "stable", "testing", "unstable", "sid"}
	var list []string
	for line := range strings.Lines(targets) {
		uri, suite, _ := strings.Cut(strings.TrimSpace(line), " ")
		release := strings.TrimSuffix(strings.TrimSuffix(suite, "-security"), "-updates")
		entry := fmt.Sprintf("deb [arch=amd64 target=Packages signed-by=%s] %s %s main\n", keyring.name, uri, suite)
		if slices.Contains(releases, release) && !slices.Contains(list, entry) {
			list = append(list, entry)
		}
	}
	return strings.Join(list, "")
}

func (a *apt) run(ctx context.Context, program string, args ...string) ([]byte, error) {
	args = append([]string{"-c", a.w.path("apt", "apt.conf")}, args...)
	return output(ctx, a.w.command(ctx, program, args...))
}

// explain blames the package lists for err, if they are incomplete.
func (a *apt) explain(err error) error {
	if a.updateErr != nil {
		return unavailable("cannot read Debian's package lists: %v", a.updateErr)
	}
	return err
}

// errNoPackage is the answer for a name that the lists do not have.
var errNoPackage = errors.New("no such package")

// show describes the version of a package that apt would install.
func (a *apt) show(ctx context.Context, name string) (debPackage, error) {
	// Given a bare name that it does not know, apt would try it as a regular expression.
	out, err := a.run(ctx, "apt-cache", "show", "--no-all-versions", "?exact-name("+name+")")
	if len(out) == 0 && (err == nil || strings.Contains(err.Error(), "No packages found")) {
		err = errNoPackage
	}
	if err != nil {
		return debPackage{}, fmt.Errorf("%s: %w", name, err)
	}
	return parsePackage(out)
}

// download fetches one version of the packages and returns their files by name.
func (a *apt) download(ctx context.Context, names []string, version string) (map[string]string, error) {
	args := []string{"download"}
	for _, name := range names {
		args = append(args, name+"="+version)
	}
	if _, err := a.run(ctx, "apt-get", args...); err != nil {
		return nil, err
	}
	files := make(map[string]string)
	for _, name := range names {
		found, _ := filepath.Glob(a.w.path(name + "_*.deb"))
		if len(found) != 1 {
			return nil, fmt.Errorf("apt-get left %d files for %s", len(found), name)
		}
		files[name] = found[0]
	}
	return files, nil
}

type debPackage struct {
	version string
	depends []string // names; of alternatives, the first
}

func parsePackage(stanza []byte) (debPackage, error) {
	fields, err := textproto.NewReader(bufio.NewReader(bytes.NewReader(stanza))).ReadMIMEHeader()
	if err != nil && !errors.Is(err, io.EOF) {
		return debPackage{}, fmt.Errorf("reading apt-cache's answer: %w", err)
	}
	p := debPackage{version: fields.Get("Version")}
	for relation := range strings.SplitSeq(fields.Get("Depends"), ",") {
		if words := strings.Fields(relation); len(words) > 0 {
			p.depends = append(p.depends, words[0])
		}
	}
	return p, nil
}
