// Package testenv gives tests the real things that they need: private
// namespaces, witness programs, the fwdbench binary and outside data.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Lacking skips a test that this machine cannot run. In CI it fails the test,
// because there a skip would hide that nothing was checked.
func Lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must run this test, but it needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// NeedRoot ends the test unless it runs as root.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Lacking(t, "root")
	}
}

// NeedPrograms ends the test unless every one of the programs is installed.
func NeedPrograms(t testing.TB, programs ...string) {
	t.Helper()
	for _, p := range programs {
		if _, err := exec.LookPath(p); err != nil {
			Lacking(t, "the program "+p)
		}
	}
}

// Root returns the top directory of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Data returns the path of a file of outside data, which is kept beside the
// checkout and not in it. Where the file is absent the test is skipped, in CI too.
func Data(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("outside data is absent: %v", err)
	}
	return path
}

// Shell runs a script that must succeed, and returns what it printed.
func Shell(t testing.TB, script string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("sh", "-ec", script)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s\n%v: %s", strings.TrimSpace(script), err, &stderr)
	}
	return string(out)
}

// Binary builds fwdbench as it is shipped and returns its path. All tests share
// the one file, which the go command leaves alone while it is current.
func Binary(t testing.TB) string {
	t.Helper()
	path := filepath.Join(Root(), "bin", "fwdbench")
	if os.Getenv("FWDBENCH_BUILT") != "" { // by make, which has the user's Go caches
		return path
	}
	cmd := exec.Command("go", "build", "-o", path, ".")
	cmd.Dir = Root()
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building fwdbench: %v\n%s", err, out)
	}
	return path
}

// NeedAllKernels skips a test that "make test" leaves to "make test-kernels".
func NeedAllKernels(t testing.TB) {
	t.Helper()
	if os.Getenv("FWDBENCH_ALL_KERNELS") == "" {
		t.Skip("run by make test-kernels")
	}
}
