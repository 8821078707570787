package kmod

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// BuildModule returns [Source] built for the running kernel, against the headers
// in /lib/modules. It keeps the result in $FWDBENCH_CACHE, or else in fwdbench
// under the user's cache directory.
//
// Where no module could be loaded, or the headers or make are missing, it
// builds nothing and the error wraps [ErrNotSupported].
func BuildModule(ctx context.Context) ([]byte, error) {
	// The kernel checks for the right to unload before it looks for the name.
	if err := unix.DeleteModule(moduleName+"_probe", unix.O_NONBLOCK); !errors.Is(err, unix.ENOENT) {
		return nil, explainModule(err)
	}
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return nil, os.NewSyscallError("uname", err)
	}
	release := unix.ByteSliceToString(name.Release[:])
	b := builder{
		headers: filepath.Join("/lib/modules", release, "build"),
		kernel:  release + " " + unix.ByteSliceToString(name.Version[:]),
		cache:   cacheDir(),
	}
	return b.module(ctx)
}

// cacheDir is empty where there is none.
func cacheDir() string {
	if dir := os.Getenv("FWDBENCH_CACHE"); dir != "" {
		return filepath.Join(dir, "modules")
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "fwdbench", "modules")
	}
	return ""
}

type builder struct {
	headers string
	kernel  string // tells two builds of one release apart
	cache   string
}

func (b builder) module(ctx context.Context) ([]byte, error) {
	if b.cache == "" {
		return b.build(ctx)
	}
	path := filepath.Join(b.cache, b.name())
	if ko, err := readOwnFile(path); err == nil {
		return ko, nil
	}
	ko, err := b.build(ctx)
	if err == nil && os.MkdirAll(b.cache, 0o755) == nil {
		_ = os.Remove(path)                                                    // or its permissions would be kept
		_ = renameio.WriteFile(path, ko, 0o600, renameio.WithTempDir(b.cache)) // without the cache it is only slower
	}
	return ko, err
}

func (b builder) name() string {
	h := sha256.New()
	fmt.Fprintln(h, b.kernel)
	names, _ := fs.Glob(Source(), "*") // the pattern is valid
	for _, name := range names {
		data, _ := fs.ReadFile(Source(), name) // and embedded files can be read
		h.Write(data)
	}
	return fmt.Sprintf("%s-%.8x.ko", moduleName, h.Sum(nil))
}

func (b builder) build(ctx context.Context) ([]byte, error) {
	if _, err := os.Stat(filepath.Join(b.headers, "Makefile")); err != nil {
		return nil, noModule("the kernel's headers are not in " + b.headers)
	}
	if _, err := exec.LookPath("make"); err != nil {
		return nil, noModule("building it needs make and the kernel's compiler")
	}
	dir, err := os.MkdirTemp("", moduleName)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, Source()); err != nil {
		return nil, err
	}

	// BTF would need pahole.
	cmd := exec.CommandContext(ctx, "make", "-s", "-C", b.headers, "M="+dir, "modules", "KCFLAGS=-g0", "CONFIG_DEBUG_INFO_BTF_MODULES=")
	// kbuild obeys many variables, such as those of a make that we run under.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TMPDIR=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, noModule(fmt.Sprintf("it does not build against %s: %s", b.headers, firstComplaint(string(out), err)))
	}
	return os.ReadFile(filepath.Join(dir, moduleName+".ko"))
}

func firstComplaint(output string, err error) string {
	for line := range strings.Lines(output) {
		if lower := strings.ToLower(line); strings.Contains(lower, "error") || strings.Contains(lower, "not found") || strings.Contains(line, "***") {
			return strings.TrimSpace(line)
		}
	}
	return err.Error()
}

// readOwnFile refuses what another user could have written: under sudo the
// cache may be the caller's, and this file goes into the kernel.
func readOwnFile(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return nil, err
	}
	if int(stat.Uid) != os.Geteuid() || stat.Mode&0o022 != 0 || stat.Size == 0 {
		return nil, fs.ErrPermission
	}
	return io.ReadAll(file)
}
