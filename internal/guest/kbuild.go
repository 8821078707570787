package guest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/fwdbench/fwdbench/kmod"
)

// A buildTree is what modules are built against: a kernel's own tree, or its headers.
type buildTree struct {
	dir  string
	root string // the build root, if there may be one
}

func (img *Image) buildTree() buildTree {
	root := filepath.Join(img.Dir, headersDir)
	return buildTree{dir: filepath.Join(root, "usr", "src", "linux-headers-"+img.Release), root: root}
}

// environ is short because kbuild obeys many variables, such as those of a make that we run under.
func (t buildTree) environ() []string {
	path := os.Getenv("PATH")
	if t.root != "" {
		path = filepath.Join(t.root, "usr", "bin") + ":" + path
	}
	return []string{"PATH=" + path, "BUILD_ROOT=" + t.root, "LC_ALL=C"}
}

// build builds the modules in dir.
func (t buildTree) build(ctx context.Context, w *workshop, dir string, variables ...string) error {
	cmd := w.command(ctx, "make", "-C", t.dir, "-j", strconv.Itoa(runtime.NumCPU()), "M="+dir, "modules",
		"KCFLAGS=-g0", "CONFIG_DEBUG_INFO_BTF_MODULES=") // BTF would need pahole
	cmd.Args = append(cmd.Args, variables...)
	cmd.Env = append(t.environ(), "TMPDIR="+w.scratch)
	_, err := output(ctx, cmd)
	return err
}

// buildLookupModule adds it to an image.
func (t buildTree) buildLookupModule(ctx context.Context, w *workshop, img *Image) error {
	w.progress("building the lookup module")
	dir := w.path("lookup")
	if err := os.CopyFS(dir, kmod.Source()); err != nil {
		return err
	}
	if err := t.build(ctx, w, dir); err != nil {
		return fmt.Errorf("building the lookup module for Linux %s: %w", img.Release, err)
	}
	built, _ := filepath.Glob(filepath.Join(dir, "*.ko"))
	if len(built) != 1 {
		return fmt.Errorf("the lookup module's source built %d modules", len(built))
	}
	return w.publish(built[0], img.LookupModulePath())
}
