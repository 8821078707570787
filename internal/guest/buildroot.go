package guest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A build root holds the compiler, the kbuild programs and the libraries of
// another release of Debian than the host's. Its programs are started through
// its own dynamic loader, which unlike a chroot takes no privilege and no user
// namespace. Make and the shell remain the host's.

// launcher stands in for a program. The root is a variable so that it can be moved.
const launcher = `#!/bin/sh
exec "$BUILD_ROOT/%s" --library-path "$BUILD_ROOT/usr/lib/x86_64-linux-gnu:$BUILD_ROOT/lib/x86_64-linux-gnu" "$BUILD_ROOT/%s" "$@"
`

// makeBuildRoot adds the toolchain's packages to root, where the headers are.
func makeBuildRoot(ctx context.Context, w *workshop, root string, toolchain []string) error {
	if err := w.unpack(ctx, root, toolchain...); err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(root, "usr", "share")); err != nil {
		return err
	}
	return redirectPrograms(root)
}

// redirectPrograms puts a launcher in the place of each dynamically linked program.
func redirectPrograms(root string) error {
	loader, ok := firstPresent(root,
		"usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2", "lib/x86_64-linux-gnu/ld-linux-x86-64.so.2")
	if !ok {
		return errors.New("the build root has no dynamic loader")
	}
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		if err != nil || !entry.Type().IsRegular() || !isDynamicProgram(path) {
			return err
		}
		if err := os.Rename(path, path+".elf"); err != nil {
			return err
		}
		// Debian's objtool and modpost only pass on to a program such as
		// objtool.real-x86, whose name they make from their own.
		path = filepath.Join(root, strings.Replace(name, ".real-", ".elf.real-", 1))
		return os.WriteFile(path, fmt.Appendf(nil, launcher, loader, name+".elf"), 0o755)
	})
}

func isDynamicProgram(path string) bool {
	if strings.Contains(filepath.Base(path), ".so") { // libc can be run too
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	interpreter, _ := elfInterpreter(file)
	return interpreter != ""
}
