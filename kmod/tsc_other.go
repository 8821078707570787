//go:build !amd64

package kmod

// readTSC stands still: the counters of other CPUs tick far below the core's
// speed, and would pass for cycles.
func readTSC() uint64 { return 0 }
