package guest

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"testing"
)

// TestKilledBuildLeavesNoProcess kills a copy of the test whose command has
// a child of its own. They all hold one pipe, which closes when the last has gone.
func TestKilledBuildLeavesNoProcess(t *testing.T) {
	const cacheVariable = "FWDBENCH_TEST_CACHE"
	if cache := os.Getenv(cacheVariable); cache != "" {
		c, err := openCache(t.Context(), cache, nil)
		if err != nil {
			t.Fatal(err)
		}
		cmd := c.command(t.Context(), "sh", "-c", "(echo started; sleep 60; echo survived) & wait")
		cmd.Stdout = os.Stdout
		t.Fatal("not killed: ", cmd.Run())
	}

	cache := t.TempDir()
	victim := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), cacheVariable+"="+cache)
	pipe, err := victim.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	out := bufio.NewReader(pipe)
	first, _ := out.ReadString('\n')
	_ = victim.Process.Kill()
	rest, _ := io.ReadAll(out)
	if err := victim.Wait(); first != "started\n" || len(rest) > 0 {
		t.Errorf("the victim ended with %v and printed %q, then %q", err, first, rest)
	}

	c, err := openCache(t.Context(), cache, nil)
	if err != nil {
		t.Fatalf("after the kill: %v", err)
	}
	c.close()
}
