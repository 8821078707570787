package remote

import (
	"bufio"
	"bytes"
	"debug/elf"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
)

//go:embed start.sh
var script string

// scriptMark sets what the script says apart from the chatter of a login shell.
const scriptMark = "fwdbench-start: "

var errHungUp = errors.New("the connection ended before the agent had started")

// startAgent holds the dialogue with start.sh. Each side waits for the other,
// so no program over there reads ahead into what is meant for the next.
func startAgent(w io.Writer, r *bufio.Reader) error {
	// When a write fails, what there is to read says why.
	_, _ = strings.NewReplacer("@NAME@", agent.Name, "@FLAG@", agent.SSHFlag).WriteString(w, script)
	platform, err := await(r, scriptMark+"platform ")
	if err != nil {
		return err
	}
	binary, err := binaryFor(platform)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(w, "%d\n%s", len(binary.content), binary.content)

	_, err = await(r, agent.SSHGreeting)
	if errors.Is(err, errHungUp) && binary.dynamic {
		return fmt.Errorf("%w, probably because it is dynamically linked; build it with:\n  %s", err, binary.buildCommand())
	}
	return err
}

// await skips to the mark, and returns the rest of its line.
func await(r *bufio.Reader, mark string) (string, error) {
	for {
		line, err := r.ReadString('\n')
		if err != nil {
			return "", errHungUp
		}
		if _, rest, ok := strings.Cut(line, mark); ok {
			return strings.TrimSpace(rest), nil
		}
		if _, reason, ok := strings.Cut(line, scriptMark+"error "); ok {
			return "", errors.New(strings.TrimSpace(reason))
		}
	}
}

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
