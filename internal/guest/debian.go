package guest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/fwdbench/fwdbench/internal/errs"
)

// drivers are those that Debian does not build: their directories in the kernel's source.
var drivers = []string{"drivers/net/ethernet/rocker", "drivers/net/netdevsim"}

// A debianSeries is such as "6.12", or empty for that of the host's release.
type debianSeries string

func (s debianSeries) name() string { return cmp.Or(string(s), "default") }

func (s debianSeries) check() error {
	if s != "" && versionBefore(string(s), oldestSeries) {
		return errs.Inputf("Linux %s is too old for a guest, which needs %s or later", s, oldestSeries)
	}
	return CanPrepare()
}

// locate finds Debian's current build. It prefers the host's own release, whose
// kernels need no build root.
func (s debianSeries) locate(ctx context.Context, cache *buildCache) (kernelBuild, error) {
	own, err := hostSources(ctx, cache)
	if err != nil {
		return kernelBuild{}, err
	}
	k, err := findKernel(ctx, cache, own, string(s))
	if errors.Is(err, errNoKernel) && s != "" {
		home := own.homeOf(string(s))
		if k, err = findKernel(ctx, cache, home, string(s)); errors.Is(err, errNoKernel) && !errors.Is(err, errs.ErrInput) {
			err = errs.Inputf("Debian has no Linux %s in %s or %s; give the path of an image or a build tree", s, own, home)
		}
		k.needsBuildRoot = true
	}
	return kernelBuild{k.release, k.version, k.unpack}, err
}

// A debianKernel is a kernel's packages and where to get them.
type debianKernel struct {
	kernel
	*apt
	needsBuildRoot bool // the host's compiler will not do
}

func findKernel(ctx context.Context, cache *buildCache, from sources, series string) (k debianKernel, err error) {
	if k.apt, err = openApt(ctx, cache, from); err != nil {
		return k, err
	}
	packages, err := k.catalog(ctx, kernelPackages)
	if err == nil {
		k.kernel, err = resolveKernel(packages, series)
	}
	if err != nil && k.updateErr != nil {
		err = fmt.Errorf("%w: %w", err, errs.Inputf("cannot read Debian's package lists: %v", k.updateErr))
	}
	return k, err
}

// unpack leaves the headers in the image, and builds the drivers.
func (k debianKernel) unpack(ctx context.Context, img *Image) (files kernelFiles, err error) {
	k.cache.progress("downloading and unpacking Linux " + k.release)
	root, source := k.cache.path("root"), k.cache.path("source")
	if err := os.Mkdir(source, 0o755); err != nil {
		return files, err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return k.extract(groupCtx, root, k.image) })
	if k.headers != nil {
		files.tree = img.headers()
		group.Go(func() error { return k.unpackHeaders(groupCtx, files.tree) })
	}
	if k.source != nil {
		group.Go(func() error { return k.unpackSource(groupCtx, source, drivers...) })
	}
	if err := group.Wait(); err != nil {
		return files, err
	}

	name, ok := firstPresent(root, "boot/vmlinuz-"+k.release, "usr/lib/modules/"+k.release+"/vmlinuz")
	if !ok {
		return files, fmt.Errorf("%s holds no kernel", k.image[0].name)
	}
	if files.kernel, err = os.ReadFile(filepath.Join(root, name)); err != nil {
		return files, err
	}
	failed := k.buildDrivers(ctx, files.tree, source)
	files.modules, err = findModules(root, source)
	files.modules.failed = failed
	return files, cmp.Or(ctx.Err(), err)
}

// unpackSource leaves some directories of the kernel's source tree in dir.
func (k debianKernel) unpackSource(ctx context.Context, dir string, parts ...string) error {
	name := k.source[0].name
	if err := k.extract(ctx, k.cache.path(name), k.source); err != nil {
		return err
	}
	tar := k.cache.command(ctx, "tar", "--extract", "--no-same-owner", "--strip-components=1", "--directory", dir,
		"--file", k.cache.path(name, "usr", "src", name+".tar.xz"))
	for _, part := range parts {
		tar.Args = append(tar.Args, filepath.Join(name, part))
	}
	_, err := output(ctx, tar)
	return err
}

func (k debianKernel) unpackHeaders(ctx context.Context, tree buildTree) error {
	if err := k.extract(ctx, tree.root, k.headers); err != nil {
		return err
	}
	if k.needsBuildRoot {
		k.cache.progress("downloading its compiler")
		install := append([]string{"install", "--download-only", "--no-install-recommends", "--yes"}, k.tools()...)
		if err := k.fetch(ctx, tree.root, install...); err != nil {
			return err
		}
		if err := makeBuildRoot(tree.root); err != nil {
			return err
		}
	}
	// The makefile is a stub that includes the real one from where it would be installed.
	makefile := filepath.Join(tree.dir, "Makefile")
	stub, err := os.ReadFile(makefile)
	if err != nil {
		return err
	}
	return os.WriteFile(makefile, bytes.ReplaceAll(stub, []byte("/usr/src/"), []byte("../")), 0o644)
}

// buildDrivers builds those that it can, and says of the others why not.
func (k debianKernel) buildDrivers(ctx context.Context, tree buildTree, source string) (failed map[string]string) {
	failed = make(map[string]string)
	for _, driver := range drivers {
		name := filepath.Base(driver)
		if k.source == nil {
			failed[name] = "Debian no longer has the headers and the source to build it from"
			continue
		}
		k.cache.progress("building " + name)
		if err := tree.build(ctx, k.cache, filepath.Join(source, driver), "CONFIG_ROCKER=m", "CONFIG_NETDEVSIM=m"); err != nil {
			failed[name] = fmt.Sprint("it does not build: ", err)
		}
	}
	return failed
}
