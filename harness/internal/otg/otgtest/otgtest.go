// Package otgtest runs the tests' own Open Traffic Generator, ../otgserver.
package otgtest

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

// Unoptimized, the SDK compiles in a minute or two.
const hurry = "-gcflags=github.com/open-traffic-generator/...=-N -l -dwarf=false"

// A Server is the path of the program.
type Server string

// Build must come before testenv.Isolate, as it may have modules to download.
func Build(t *testing.T) Server {
	t.Helper()
	testenv.VerySlow(t, "compiles the OTG SDK")
	path := filepath.Join(testenv.Root(), "bin", "otgserver")
	if _, err := os.Stat(path); err == nil && os.Getenv("FWDBENCH_BUILT") != "" { // by make
		return Server(path)
	}
	cmd := exec.Command("go", "build", hurry, "-o", path, ".")
	cmd.Dir = filepath.Join(testenv.Root(), "harness", "internal", "otg", "otgserver")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building otgserver: %v\n%s", err, out)
	}
	return Server(path)
}

// Start runs the server until the test ends, and returns its URL. The test must
// be within testenv.Isolate, with its loopback up.
func (s Server) Start(t *testing.T, flags ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), string(s), flags...)
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it is killed
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal("otgserver did not start: ", err)
	}
	return strings.TrimSpace(url)
}
