package guest

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// cacheFormat names the directory of the images. Raise it with any change to
// what an image holds, other than the lookup module.
const cacheFormat = "guests-3"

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

// Prepare returns the image of a kernel, from the cache if it can, which takes
// no network. It needs no root and writes only to the cache.
//
// If this host cannot make or boot that image, the error is an [*UnavailableError].
func Prepare(ctx context.Context, opts Options) (*Image, error) {
	cache, err := cacheDir(opts.CacheDir)
	if err != nil {
		return nil, err
	}
	if opts.Kernel == "" || seriesSyntax.MatchString(opts.Kernel) {
		return prepareDebian(ctx, cache, opts)
	}
	return prepareLocal(ctx, cache, opts)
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
