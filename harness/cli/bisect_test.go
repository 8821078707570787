package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

// Building kernels takes too long for a test, so the steps that need them are
// stood in for. The dry run is real.
func TestBisectScriptTellsGitWhatHappened(t *testing.T) {
	binary := testenv.Binary(t)
	testenv.NeedPrograms(t, "git")
	for _, tt := range []struct {
		name                string
		env                 string
		measuring, compared int
		want                int
	}{
		{"good", "", 0, 0, 0},
		{"slower", "", 0, 1, 1},
		{"does not build", "BUILD=false", 0, 1, 125},
		{"does not boot", "", 1, 1, 125},
		{"nothing to compare", "", 0, 2, 125},
		{"bad threshold", "FAIL_ABOVE=much", 0, 1, 255},
	} {
		dir := testenv.Tree(t, map[string]string{"it's good/vmlinux": "", "tree/Makefile": "", "stand-in": fmt.Sprintf(`#!/bin/sh
			case "$*" in
			*--dry-run) exec %q "$@" ;;
			run*) exit %d ;;
			compare*) exit %d ;;
			esac`, binary, tt.measuring, tt.compared)})
		testenv.Shell(t, fmt.Sprintf("cd %q; chmod +x stand-in; cd tree; git init -q; "+
			"git -c user.name=test -c user.email=test@example.invalid commit -q --allow-empty -m first", dir))

		cmd := exec.Command(filepath.Join(testenv.Root(), "scripts", "bisect"), "../it's good")
		cmd.Dir, cmd.Env = filepath.Join(dir, "tree"), append(os.Environ(), "FWDBENCH=../stand-in", "BUILD=true", tt.env)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != tt.want {
			t.Errorf("%s: %v, want %d\n%s", tt.name, cmd.ProcessState, tt.want, out)
		}
	}
}
