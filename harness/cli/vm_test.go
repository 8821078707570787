package cli

import "testing"

func TestVMPrepareBlamesInput(t *testing.T) {
	t.Setenv("FWDBENCH_CACHE", t.TempDir())
	if status := Main([]string{"vm", "prepare", "--kernel", "latest"}); status != exitBadInput {
		t.Errorf("a kernel that is no series: exit status %d", status)
	}
	t.Setenv("PATH", "")
	if status := Main([]string{"vm", "prepare"}); status != exitBadInput {
		t.Errorf("missing programs: exit status %d", status)
	}
}
