package guest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// Options say which image to prepare.
type Options struct {
	// Kernel is a series of Debian's such as "6.12", or else the path of a
	// kernel image or of a build tree. Empty means the series that the host's
	// release of Debian installs.
	Kernel string
	// CacheDir defaults to $FWDBENCH_CACHE, or else to fwdbench in the user's
	// cache directory.
	CacheDir string
	// Refresh asks Debian for its current build even if one is cached.
	Refresh bool
	// Progress, if set, is told of each slow step.
	Progress func(string)
}

var seriesSyntax = regexp.MustCompile(`^\d+\.\d+$`)

// An origin is where a kernel comes from: Debian, or the user's files.
type origin interface {
	// name is that of its image in the cache, or of a link to the image.
	name() string
	// check says what this host lacks to build the image.
	check() error
	// locate finds the kernel, and leaves the slow work to its unpack.
	locate(context.Context, *buildCache) (kernelBuild, error)
}

// A kernelBuild is one build of Linux. Unpack may add to the unfinished image.
type kernelBuild struct {
	release, version string
	unpack           func(context.Context, *Image) (kernelFiles, error)
}

// kernelFiles are what an image is made from.
type kernelFiles struct {
	kernel  []byte // a bzImage or an ELF file
	modules moduleIndex
	tree    buildTree // zero if no module can be built
}

// Prepare returns the image of a kernel, from the cache if it can, which takes
// no network. Module is the source of the lookup module, with its Kbuild file.
// Prepare needs no root and writes only to the cache.
//
// If this host cannot make or boot that image, the error is [errs.ErrInput].
func Prepare(ctx context.Context, module fs.FS, opts Options) (*Image, error) {
	dir, err := cacheDir(opts.CacheDir)
	if err != nil {
		return nil, err
	}
	var from origin = debianSeries(opts.Kernel)
	if opts.Kernel != "" && !seriesSyntax.MatchString(opts.Kernel) {
		if from, err = openLocal(opts.Kernel, module); err != nil {
			return nil, err
		}
	}
	name := filepath.Join(dir, from.name())
	if img, err := openImage(name, module); err == nil && !img.awaitsLookupModule() && !opts.Refresh {
		return img, require(qemu)
	}

	if err := from.check(); err != nil {
		return nil, err
	}
	cache, err := openCache(ctx, dir, opts.Progress)
	if err != nil {
		return nil, err
	}
	defer cache.close()

	// Whoever held the lock before may have done the work.
	img, err := openImage(name, module)
	if errors.Is(err, fs.ErrNotExist) || opts.Refresh {
		img, err = cache.add(ctx, from, module)
	}
	if err == nil && img.awaitsLookupModule() {
		err = img.headers().buildLookupModule(ctx, cache, img)
	}
	if err == nil && filepath.Base(img.Dir) != from.name() {
		err = cache.link(name, img.Dir)
	}
	return img, err
}

// add returns the image of an origin's current kernel, and builds it if it is new.
func (c *buildCache) add(ctx context.Context, from origin, module fs.FS) (*Image, error) {
	k, err := from.locate(ctx, c)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(c.dir, k.release+"_"+k.version)
	if img, err := openImage(dir, module); !errors.Is(err, fs.ErrNotExist) {
		return img, err
	}
	img := &Image{Release: k.release, Version: k.version, Dir: c.path("image"), module: module}
	if err := c.build(ctx, k, img); err != nil {
		return nil, fmt.Errorf("building the guest for Linux %s: %w", k.release, err)
	}
	if err := c.publish(img.Dir, dir); err != nil {
		return nil, err
	}
	return openImage(dir, module)
}

// build fills the directory of an image.
func (c *buildCache) build(ctx context.Context, k kernelBuild, img *Image) error {
	if err := os.MkdirAll(filepath.Join(img.Dir, modulesDir), 0o755); err != nil {
		return err
	}
	files, err := k.unpack(ctx, img)
	if err != nil {
		return err
	}
	// Unlike a driver this must build: a broken toolchain is not to be cached as a
	// kernel without drivers.
	if files.tree.dir != "" {
		if err := files.tree.buildLookupModule(ctx, c, img); err != nil {
			return err
		}
	}
	if err := installKernel(ctx, c, img, files.kernel); err != nil {
		return err
	}
	if err := files.modules.install(ctx, c, img); err != nil {
		return err
	}
	return writeJSON(filepath.Join(img.Dir, manifestFile), Image{Release: img.Release, Version: img.Version, Lacks: img.Lacks})
}
