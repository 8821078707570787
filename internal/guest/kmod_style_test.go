package guest

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/kmod"
)

// TestLookupModuleIsClean holds kmod's C to W=1 and sparse. It is here
// because the images have the headers.
func TestLookupModuleIsClean(t *testing.T) {
	testenv.NeedPrograms(t, "sparse")
	for _, series := range []string{"6.1", "6.12"} {
		t.Run(series, func(t *testing.T) {
			tree, dir := prepared(t, series).buildTree(), t.TempDir()
			if err := os.CopyFS(dir, kmod.Source()); err != nil {
				t.Fatal(err)
			}
			build := exec.Command("make", "-C", tree.dir, "M="+dir, "W=1", "C=1", "KCFLAGS=-g0", "fwdbench_lookup.o")
			build.Env = tree.environ()
			out, err := build.CombinedOutput()
			if text := string(out); err != nil || !strings.Contains(text, "CHECK") || strings.Contains(text, "warning") || strings.Contains(text, "error") {
				t.Errorf("W=1 and sparse: %v\n%s", err, out)
			}
		})
	}
}
