package matrix

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/fwdbench/fwdbench/harness/result"
)

func matrixOfEight() []*Cell {
	var cells []*Cell
	for _, family := range []int{4, 6} {
		for _, table := range []string{"a", "b"} {
			for _, path := range []string{"kernel", "switchdev"} {
				cells = append(cells, &Cell{Cell: result.Cell{Name: fmt.Sprint(path, table, family), Family: family, Table: table, Path: path}})
			}
		}
	}
	return cells
}

func TestScheduleFavoursNoCell(t *testing.T) {
	for _, sideBySide := range []bool{true, false} {
		random, first := rand.New(rand.NewPCG(1, 0)), map[string]int{}
		for range 8000 {
			first[Schedule(matrixOfEight(), sideBySide, random)[0][0].Name]++
		}
		for _, c := range matrixOfEight() {
			if n := first[c.Name]; n < 850 || n > 1150 {
				t.Errorf("side by side %t: %s came first in %d rounds of 8000", sideBySide, c.Name, n)
			}
		}
	}
}

func TestScheduleChangesASharedRouterSeldom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 100 {
		batches := Schedule(matrixOfEight(), false, random)
		if len(batches) != 8 {
			t.Fatalf("%d batches, want 8", len(batches))
		}
		for i, s := range batches {
			if s[0].Table != batches[i&^3][0].Table || s[0].Path != batches[i&^1][0].Path {
				t.Fatalf("%s is apart from its table or path", s[0].Name)
			}
		}
	}
}

// A router's counters cannot tell two cells apart.
func TestSchedulePutsNoRouterTwiceInABatch(t *testing.T) {
	for _, s := range Schedule(matrixOfEight(), true, rand.New(rand.NewPCG(1, 0))) {
		routers := map[string]bool{}
		for _, c := range s {
			routers[c.Table+c.Path] = true
		}
		if len(s) != 4 || len(routers) != 4 {
			t.Errorf("%d cells are on %d routers, want 4 on 4", len(s), len(routers))
		}
	}
}
