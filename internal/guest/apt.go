package guest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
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
	w   *workshop
	dir string
	// updateErr is no failure by itself: a source that looked like Debian's may
	// have been someone else's.
	updateErr error
}

// openApt fetches the package lists of some sources.
func openApt(ctx context.Context, w *workshop, from sources) (*apt, error) {
	w.progress("reading the package lists of " + from.String())
	dir, err := os.MkdirTemp(w.scratch, "apt")
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o755),
		os.MkdirAll(filepath.Join(dir, "archives", "partial"), 0o755),
		os.WriteFile(filepath.Join(dir, "sources.list"), from.list(), 0o600),
		os.WriteFile(filepath.Join(dir, "apt.conf"), fmt.Appendf(nil, aptConfig, dir), 0o600),
	)
	if err != nil {
		return nil, err
	}
	a := &apt{w: w, dir: dir}
	if _, a.updateErr = a.run(ctx, "apt-get", "update"); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if a.updateErr != nil {
		w.progress("some package lists could not be read, so the kernel may not be Debian's latest")
	}
	return a, nil
}

func (a *apt) run(ctx context.Context, program string, args ...string) ([]byte, error) {
	args = append([]string{"-c", filepath.Join(a.dir, "apt.conf")}, args...)
	return output(ctx, a.w.command(ctx, program, args...))
}

// explain blames the package lists for err, if they are incomplete.
func (a *apt) explain(err error) error {
	if a.updateErr != nil {
		return fmt.Errorf("%w: %w", err, unavailable("cannot read Debian's package lists: %v", a.updateErr))
	}
	return err
}

// catalog describes every version of the packages whose names match a regular expression.
func (a *apt) catalog(ctx context.Context, names string) (catalog, error) {
	out, err := a.run(ctx, "apt-cache", "show", "--all-versions", `?name("`+names+`")`)
	if err != nil && !strings.Contains(err.Error(), "No packages found") {
		return nil, err
	}
	return parseCatalog(string(out))
}

// download fetches the packages and returns their files by name.
func (a *apt) download(ctx context.Context, packages []debPackage) (map[string]string, error) {
	args := []string{"download"}
	for _, p := range packages {
		args = append(args, p.name+"="+p.version.String())
	}
	if _, err := a.run(ctx, "apt-get", args...); err != nil {
		return nil, err
	}
	files := make(map[string]string)
	for _, p := range packages {
		found, _ := filepath.Glob(a.w.path(p.name + "_*.deb"))
		if len(found) != 1 {
			return nil, fmt.Errorf("apt-get left %d files for %s", len(found), p.name)
		}
		files[p.name] = found[0]
	}
	return files, nil
}

// downloadWithDepends fetches the packages with all that they need, and returns the files.
func (a *apt) downloadWithDepends(ctx context.Context, names []string) ([]string, error) {
	args := append([]string{"install", "--download-only", "--no-install-recommends", "--yes"}, names...)
	if _, err := a.run(ctx, "apt-get", args...); err != nil {
		return nil, err
	}
	return filepath.Glob(filepath.Join(a.dir, "archives", "*.deb"))
}
