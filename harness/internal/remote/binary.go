package remote

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// platforms is keyed by what "uname -s -m" prints.
var platforms = map[string]struct {
	arch    string
	machine elf.Machine
}{
	"Linux x86_64":  {"amd64", elf.EM_X86_64},
	"Linux aarch64": {"arm64", elf.EM_AARCH64},
}

// A binary is fwdbench built for one architecture.
type binary struct {
	arch, path string
	content    []byte
	dynamic    bool
}

// binaryFor returns this program, or the build for the platform that lies beside it.
func binaryFor(platform string) (*binary, error) {
	want, ok := platforms[platform]
	if !ok {
		return nil, fmt.Errorf("the host is %s; fwdbench runs on Linux, on x86_64 and aarch64", platform)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	b := &binary{arch: want.arch, path: self}
	source := "/proc/self/exe" // even if the file has been replaced since it started
	if b.arch != runtime.GOARCH {
		b.path = filepath.Join(filepath.Dir(self), "fwdbench-"+b.arch)
		source = b.path
	}
	if err := b.read(source, want.machine); err != nil {
		return nil, fmt.Errorf("the host needs fwdbench for %s: %w; build it with:\n  %s", b.arch, err, b.buildCommand())
	}
	return b, nil
}

func (b *binary) read(source string, machine elf.Machine) (err error) {
	if b.content, err = os.ReadFile(source); err != nil {
		return err
	}
	file, err := elf.NewFile(bytes.NewReader(b.content))
	if err != nil || file.Machine != machine {
		return fmt.Errorf("%s is not a program for it", b.path)
	}
	b.dynamic = slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	return nil
}

func (b *binary) buildCommand() string {
	return fmt.Sprintf("CGO_ENABLED=0 GOARCH=%s go build -o %s .", b.arch, b.path)
}
