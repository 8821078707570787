package host

import (
	"slices"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/internal/testenv"
)

func TestChooseCPUs(t *testing.T) {
	// Two nodes of two cores, whose siblings are four apart.
	all := []CPU{{7, "3,7", 1}, {6, "2,6", 1}, {5, "1,5", 0}, {4, "0,4", 0}, {3, "3,7", 1}, {2, "2,6", 1}, {1, "1,5", 0}, {0, "0,4", 0}}
	for _, c := range []struct {
		taken []int
		node  *int
		n     int
		want  []int
	}{
		{nil, nil, 2, []int{7, 6}},
		{[]int{7}, nil, 4, []int{6, 5, 4, 3}},
		{[]int{7}, new(0), 4, []int{5, 4, 6, 1}},
		{[]int{7, 6, 5, 4, 3, 2}, nil, 3, []int{1, 0}},
	} {
		if got := ChooseCPUs(all, c.taken, c.node, c.n); !slices.Equal(got, c.want) {
			t.Errorf("%d beside %v: %v, want %v", c.n, c.taken, got, c.want)
		}
	}
}

func TestParseCPUList(t *testing.T) {
	if got := ParseCPUList("0,2-4,11"); !slices.Equal(got, []int{0, 2, 3, 4, 11}) {
		t.Error(got)
	}
}

func TestBusyIsWhatIsNotIdle(t *testing.T) {
	read := func(stat, timers string) Busy {
		busy, err := Root(testenv.Tree(t, map[string]string{"proc/stat": stat, "proc/timer_list": timers})).Busy(Meter{CPUs: []int{0, 2}})
		if err != nil {
			t.Fatal(err)
		}
		return busy
	}
	start := time.Now()
	// The ticks say that nothing ran. CPUs 0 and 2 were idle or waiting 3 s longer in one reading.
	idler := read("cpu0 0 0 0 300 0 0 0 0\ncpu1 0 0 0 900 0 0 0 0\ncpu2 0 0 0 150 50 0 0 0\n", "  .nohz_mode      : 0\n")
	busier := read("cpu0 0 0 0 100 0 0 0 0\ncpu1 0 0 0 100 0 0 0 0\ncpu2 0 0 0 100 0 0 0 0\n", "  .nohz           : 1\n")
	if extra := busier.Time - idler.Time - 3*time.Second; extra < 0 || extra > 2*time.Since(start) {
		t.Errorf("%v, want 3 s and the time between the readings", busier.Time-idler.Time)
	}
	if idler.Method != "ticks" || busier.Method != "idle" {
		t.Errorf("methods %q and %q", idler.Method, busier.Method)
	}
}
