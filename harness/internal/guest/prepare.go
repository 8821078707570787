package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// cacheFormat names the directory of the images. Raise it with any change to
// what an image holds, other than the lookup module.
const cacheFormat = "guests-2"

// Options say which image to prepare.
type Options struct {
	// Kernel is a series such as "6.12". Empty means the one that Debian's
	// linux-image-amd64 gives.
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

// Prepare returns the image of a Debian kernel, from the cache if it can, which
// takes no network. It needs no root and writes only to the cache.
//
// If this host cannot make or boot that image, the error is an [*UnavailableError].
func Prepare(ctx context.Context, opts Options) (*Image, error) {
	if opts.Kernel != "" && !seriesSyntax.MatchString(opts.Kernel) {
		return nil, unavailable("kernel %q is not a series such as 6.12", opts.Kernel)
	}
	cache, err := cacheDir(opts.CacheDir)
	if err != nil {
		return nil, err
	}
	link := filepath.Join(cache, cmp.Or(opts.Kernel, "default"))
	if img, err := openImage(link); err == nil && img.hasLookupModule() && !opts.Refresh {
		if err := require(qemu); err != nil {
			return nil, err
		}
		return img, nil
	}

	if err := checkBuildHost(); err != nil {
		return nil, err
	}
	w, err := openWorkshop(ctx, cache, opts.Progress)
	if err != nil {
		return nil, err
	}
	defer w.close()

	// Whoever held the lock before may have done the work.
	img, err := openImage(link)
	if errors.Is(err, fs.ErrNotExist) || opts.Refresh {
		img, err = fetchImage(ctx, w, opts.Kernel)
	}
	if err != nil {
		return nil, err
	}
	if !img.hasLookupModule() {
		if err := buildLookupModule(ctx, w, img); err != nil {
			return nil, err
		}
	}
	if err := w.link(link, img.Dir); err != nil {
		return nil, err
	}
	return img, nil
}

// fetchImage returns the image of Debian's current build of a series.
func fetchImage(ctx context.Context, w *workshop, series string) (*Image, error) {
	w.progress("reading Debian's package lists")
	apt, err := openApt(ctx, w)
	if err != nil {
		return nil, err
	}
	k, err := resolveKernel(func(name string) (debPackage, error) { return apt.show(ctx, name) }, series)
	if err != nil {
		return nil, apt.explain(err)
	}
	dir := filepath.Join(w.cache, k.release+"_"+k.version)
	if img, err := openImage(dir); !errors.Is(err, fs.ErrNotExist) {
		return img, err
	}

	w.progress("downloading Linux " + k.release)
	debs, err := apt.download(ctx, k.packages(), k.version)
	if err != nil {
		return nil, err
	}
	if err := buildImage(ctx, w, k, debs, dir); err != nil {
		return nil, fmt.Errorf("building the guest for Linux %s: %w", k.release, err)
	}
	return openImage(dir)
}

func cacheDir(dir string) (string, error) {
	if dir = cmp.Or(dir, os.Getenv("FWDBENCH_CACHE")); dir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", unavailable("%v; set FWDBENCH_CACHE to a directory for guest images", err)
		}
		dir = filepath.Join(user, "fwdbench")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if i := strings.IndexAny(dir, " \t\n\"'`\\#$%&()*,:;<=>?[]|"); i >= 0 {
		return "", unavailable("the kernel's makefiles cannot work under %s, because of the %q; set FWDBENCH_CACHE to another directory", dir, dir[i])
	}
	return filepath.Join(dir, cacheFormat), nil
}
