//go:build !amd64

package guest

// Guests are x86-64, so no other build ever spins.

const spinInstructions = 0

func spin(uint64) {}
