package guest

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"
)

// countingCmdline makes the kernel's clocks count instructions. Under -icount
// the TSC does that, so the kernel is told that it runs at 1 GHz and is to be
// trusted, and is left with no timer to refine that figure against.
const countingCmdline = "clocksource=tsc tsc=reliable tsc_early_khz=1000000 nohpet pmtmr=0"

// checkCounting keeps a guest that was asked to count from reporting anything
// else, as it would with a kernel or a command line that picks another clock.
func checkCounting() error {
	cmdline, err := os.ReadFile("/proc/cmdline")
	if err != nil || !strings.Contains(string(cmdline), countingCmdline) {
		return err
	}
	// The difference of two loops leaves out the reading of the clock. They are
	// short enough to fit between two ticks.
	const turns = 25_000
	if got, want := timeSpin(2*turns)-timeSpin(turns), time.Duration(turns*spinInstructions); got != want {
		return fmt.Errorf("the guest's clock does not count instructions: %d took %d ns", want, got)
	}
	return nil
}

// timeSpin returns the least of several timings, since some hold an interrupt.
func timeSpin(turns uint64) time.Duration {
	least := time.Duration(math.MaxInt64)
	for range 100 {
		start := time.Now()
		spin(turns)
		least = min(least, time.Since(start))
	}
	return least
}
