package pace

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestScheduleKnownTimes(t *testing.T) {
	s := Schedule{Rate: 1000, Ramp: 2 * time.Second, Senders: 1}
	// Half-way up the ramp a quarter of its 1,000 frames have left.
	for slot, want := range map[uint64]time.Duration{0: 0, 250: time.Second, 1000: 2 * time.Second, 1001: 2001 * time.Millisecond} {
		if got := s.At(slot); got != want {
			t.Errorf("slot %d at %v, want %v", slot, got, want)
		}
	}
	if got := (Schedule{Rate: 3e6, Sender: 1, Senders: 3}).At(86400e6); got != 24*time.Hour+333 {
		t.Errorf("a day on, the second of three senders is at %v", got)
	}
}

func TestBeforeUndoesAt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Schedule{
			Rate:    rapid.Float64Range(1, 1e8).Draw(t, "rate"),
			Ramp:    time.Duration(rapid.Int64Range(0, 1e10).Draw(t, "ramp")),
			Senders: rapid.IntRange(1, 8).Draw(t, "senders"),
		}
		s.Sender = rapid.IntRange(0, s.Senders-1).Draw(t, "sender")
		slot := rapid.Uint64Max(100_000).Draw(t, "slot")
		if before, after := s.Before(s.At(slot)-2), s.Before(s.At(slot)+2); before != slot || after != slot+1 {
			t.Fatalf("%d slots just before slot %d, and %d just after", before, slot, after)
		}
	})
}

func TestJitterPicksEachPeriodOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		length := rapid.IntRange(1, 10000).Draw(t, "length")
		n := rapid.IntRange(1, length).Draw(t, "points")
		var points []uint64
		for s := NewJitter(100, float64(length)/float64(n), n); s.Next != math.MaxUint64; s.Advance() {
			points = append(points, s.Next)
		}
		if !slices.IsSorted(points) || len(slices.Compact(points)) != n || points[0] < 100 || points[n-1] >= uint64(100+length) {
			t.Fatalf("points %v", points)
		}
	})
}

func TestPinnedPinsAndLetsGo(t *testing.T) {
	before, err := AllowedCPUs()
	if err != nil {
		t.Fatal(err)
	}
	var during []int
	if err := Pinned(before[0], func() (err error) { during, err = AllowedCPUs(); return err }); err != nil {
		t.Fatal(err)
	}
	if after, _ := AllowedCPUs(); !slices.Equal(during, before[:1]) || !slices.Equal(after, before) {
		t.Errorf("CPUs %v before, %v during, %v after", before, during, after)
	}
}
