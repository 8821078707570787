package churn

import (
	"context"
	"testing"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
)

// The router's clock is an hour ahead and gains 100 ppm. The way to it takes
// 900 µs and the way back 100, so a guess of half and half is 400 µs wrong.
func TestClocksOfTwoHosts(t *testing.T) {
	var now time.Duration
	byRouter := func() time.Duration { return time.Hour + now + now/10_000 }
	tester := func(context.Context) (agent.Clock, error) { return agent.Clock{ID: "tester", Now: now}, nil }
	calls := 0
	router := func(context.Context) (agent.Clock, error) {
		if calls++; calls%7 != 0 {
			now += 30 * time.Millisecond // most calls are held up
		}
		now += 900 * time.Microsecond
		defer func() { now += 100 * time.Microsecond }()
		return agent.Clock{ID: "router", Now: byRouter()}, nil
	}

	var c clocks
	c.Before, _ = compareClocks(t.Context(), router, tester)
	now += time.Minute
	truth, reading := now, byRouter()
	now += time.Minute
	c.After, _ = compareClocks(t.Context(), router, tester)

	if off := (c.byTester(reading) - truth).Abs(); c.uncertainty() != 500*time.Microsecond || off.Round(time.Microsecond) != 400*time.Microsecond {
		t.Errorf("off by %v with a bound of %v, want 400µs and 500µs", off, c.uncertainty())
	}
}
