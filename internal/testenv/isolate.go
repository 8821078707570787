package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const isolatedTest = "FWDBENCH_ISOLATED_TEST"

// Isolate runs body in a copy of the test process that is born in network,
// mount and PID namespaces of its own. Body starts with no link but a loopback
// that is down, and may use "ip netns add". Its links, namespaces and processes
// end with it, however it ends.
//
// What the test does before it calls Isolate happens in both processes.
func Isolate(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	if os.Getenv(isolatedTest) == t.Name() {
		mountPrivateViews(t)
		body(t)
		return
	}
	NeedRoot(t)
	NeedPrograms(t, "ip")

	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.timeout=10m", "-test.run="+exactly(t.Name()))
	cmd.Env = append(os.Environ(), isolatedTest+"="+t.Name())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID,
		Pdeathsig:  unix.SIGKILL,
	}
	// The death signal follows the thread that forked, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	out, err := cmd.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("in its namespaces: %v\n%s", err, out)
	case bytes.Contains(out, []byte("--- SKIP: "+t.Name()+" ")):
		t.Skipf("in its namespaces:\n%s", out)
	case !bytes.Contains(out, []byte("--- PASS: "+t.Name()+" ")):
		t.Fatalf("the test did not run in its namespaces:\n%s", out)
	default:
		t.Logf("in its namespaces:\n%s", out)
	}
}

// exactly returns the -test.run pattern that selects one test.
func exactly(name string) string {
	parts := strings.Split(name, "/")
	for i, p := range parts {
		parts[i] = "^" + regexp.QuoteMeta(p) + "$"
	}
	return strings.Join(parts, "/")
}

// mountPrivateViews makes /proc, /sys and /run/netns show the new namespaces.
func mountPrivateViews(t *testing.T) {
	t.Helper()
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		t.Fatalf("making mounts private: %v", err)
	}
	if err := os.MkdirAll("/run/netns", 0o755); err != nil {
		t.Fatal(err)
	}
	for dir, fs := range map[string]string{"/proc": "proc", "/sys": "sysfs", "/run/netns": "tmpfs"} {
		if err := unix.Mount(fs, dir, fs, 0, ""); err != nil {
			t.Fatalf("mounting %s: %v", dir, err)
		}
	}
}
