package guest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
)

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
	return errs.Inputf("guests need what this host lacks: %s; run: sudo apt-get install %s",
		strings.Join(names, ", "), strings.Join(slices.Compact(packages), " "))
}

// CanPrepare says what this host lacks to build an image, and how to get it.
func CanPrepare() error {
	if id := osRelease("ID"); id != "debian" || runtime.GOARCH != "amd64" {
		return errs.Inputf("guest images are built on Debian for amd64, and this is %q on %s; "+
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

var hardwareVirtualization = regexp.MustCompile(`(?m)^flags\s*:.* (vmx|svm)\b`)

// CanAccelerate reports whether this user can run an x86-64 kernel under KVM. Some
// clouds offer a /dev/kvm with no hardware behind it, which runs only kernels
// that were built for it.
func CanAccelerate() bool {
	const kvmCreateVM = 0xae01
	if cpuinfo, _ := os.ReadFile("/proc/cpuinfo"); !hardwareVirtualization.Match(cpuinfo) {
		return false
	}
	kvm, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	if err != nil {
		return false
	}
	defer kvm.Close()
	for {
		vm, err := unix.IoctlRetInt(int(kvm.Fd()), kvmCreateVM)
		if !errors.Is(err, unix.EINTR) {
			return err == nil && unix.Close(vm) == nil
		}
	}
}
