package guest

// spinInstructions is the length of one turn of spin.
const spinInstructions = 2

// spin runs a loop that no compiler can change.
func spin(turns uint64)
