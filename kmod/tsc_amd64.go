package kmod

// readTSC returns this CPU's time-stamp counter.
func readTSC() uint64
