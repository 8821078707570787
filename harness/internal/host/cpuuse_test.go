package host

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

func TestCPUUseTellsOurProcessesFromOthers(t *testing.T) {
	files := map[string]string{"proc/stat": "cpu  1000 100 400 8000 100 100 200 100 50 0", "fwdbench": "", "sh": ""}
	links := map[string]string{"proc/self": "11"}
	for _, p := range []struct {
		pid, parent, flags int
		name, program      string
	}{
		{1, 0, 0, "sh", "sh"},
		{2, 0, kernelThread, "ksoftirqd/0", "none"},
		{10, 1, 0, "fwdbench", "fwdbench"},
		{11, 10, 0, "exe", "fwdbench"},
		{12, 10, 0, "qemu", "sh"},
		{20, 1, 0, "agent", "sh"},
		{30, 1, 0, "another run", "fwdbench"},
	} {
		// One second each of user and system time, and as much in ended children.
		files[fmt.Sprintf("proc/%d/stat", p.pid)] = fmt.Sprintf("%d (%s) S %d 0 0 0 0 %d 0 0 0 0 100 100 100 100%s",
			p.pid, p.name, p.parent, p.flags, strings.Repeat(" 0", 35))
		links[fmt.Sprintf("proc/%d/exe", p.pid)] = "../../" + p.program
	}
	r := Root(testenv.Tree(t, files))
	for name, target := range links {
		if err := os.Symlink(target, r.Path(name)); err != nil {
			t.Fatal(err)
		}
	}

	got, err := r.CPUUse("agent")
	want := CPUUse{Total: 100, Tasks: 15, Steal: 1, Own: 16, Others: map[int]Process{
		1: {"sh", false, 2}, 2: {"ksoftirqd/0", true, 2}, 30: {"another run", false, 2},
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestCompetingSince(t *testing.T) {
	before := CPUUse{Total: 100, Tasks: 50, Own: 10, Others: map[int]Process{1: {"cc", false, 5}}}
	for name, c := range map[string]struct {
		after CPUUse
		want  float64
	}{
		"only us":                {CPUUse{Total: 200, Tasks: 100, Own: 60}, 0},
		"a kernel thread":        {CPUUse{Total: 200, Tasks: 100, Own: 40, Others: map[int]Process{2: {"napi", true, 20}}}, 0},
		"programs that ended":    {CPUUse{Total: 200, Tasks: 100, Own: 40}, 0.2},
		"steal":                  {CPUUse{Total: 200, Tasks: 100, Own: 60, Steal: 5}, 0.05},
		"softirqs charged to us": {CPUUse{Total: 200, Tasks: 80, Own: 60, Others: map[int]Process{1: {"cc", false, 15}}}, 0.1},
	} {
		if got, ok := c.after.CompetingSince(before); !ok || math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: got %v, %v, want %v", name, got, ok, c.want)
		}
	}
	loaded := CPUUse{Others: map[int]Process{2: {"napi", true, 20}}}
	if got, _ := (CPUUse{Total: 200, Tasks: 100, Own: 30}).WithThreadsOf(loaded).CompetingSince(before); math.Abs(got-0.1) > 1e-9 {
		t.Errorf("with a polling thread that has ended: got %v, want 0.1", got)
	}
	if got, ok := before.CompetingSince(before); ok {
		t.Errorf("got %v from no time at all", got)
	}
}
