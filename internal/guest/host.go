package guest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// UnavailableError says that the guest asked for cannot be had on this host,
// and what to do about it. Nothing is left running.
type UnavailableError struct{ Reason string }

func (e *UnavailableError) Error() string { return e.Reason }

func unavailable(format string, args ...any) error {
	return &UnavailableError{Reason: fmt.Sprintf(format, args...)}
}

// A need is a program, or a file if the name is absolute, and its Debian package.
type need struct{ name, pkg string }

var (
	qemu    = need{"qemu-system-x86_64", "qemu-system-x86"}
	xz      = need{"xz", "xz-utils"}
	gnuMake = need{"make", "make"}
	gcc     = need{"gcc", "gcc"}
	keyring = need{"/usr/share/keyrings/debian-archive-keyring.gpg", "debian-archive-keyring"}

	buildNeeds = []need{
		{"apt-get", "apt"},
		{"apt-cache", "apt"},
		keyring,
		{"dpkg-deb", "dpkg"},
		{"tar", "tar"},
		xz,
		gnuMake,
		gcc,
		{"/usr/lib/x86_64-linux-gnu/libelf.so.1", "libelf1"}, // for objtool
		qemu,
	}
)

func (n need) met() bool {
	if filepath.IsAbs(n.name) {
		return exists(n.name)
	}
	_, err := exec.LookPath(n.name)
	return err == nil
}

// require reports all unmet needs at once.
func require(needs ...need) error {
	var names, packages []string
	for _, n := range needs {
		if !n.met() {
			names = append(names, filepath.Base(n.name))
			packages = append(packages, n.pkg)
		}
	}
	if names == nil {
		return nil
	}
	return unavailable("guests need what this host lacks: %s; run: sudo apt-get install %s",
		strings.Join(names, ", "), strings.Join(slices.Compact(packages), " "))
}

// checkBuildHost checks that Debian's kernel build tools will run here.
func checkBuildHost() error {
	if id := osRelease("ID"); id != "debian" || runtime.GOARCH != "amd64" {
		return unavailable("guest images are built on Debian for amd64, and this is %q on %s; "+
			"run 'fwdbench vm prepare' on such a host or container and copy its cache here", id, runtime.GOARCH)
	}
	return require(buildNeeds...)
}

// osRelease returns a field of os-release(5), or "" if there is none.
func osRelease(key string) string {
	data, _ := os.ReadFile("/etc/os-release")
	for line := range strings.Lines(string(data)) {
		if value, ok := strings.CutPrefix(line, key+"="); ok {
			return strings.Trim(value, "\"'\n")
		}
	}
	return ""
}
