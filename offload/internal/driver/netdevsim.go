package driver

// netdevsim is the kernel's simulated device. It takes routes as a switch does,
// a millisecond each, but flags them all as trapped and forwards nothing.
var netdevsim = Family{
	Drivers: []string{"netdevsim"}, Virtual: true, MovesByReload: true,
	FIB: Flagged, FIBFull: "Exceeded number of supported fib entries",
	NoFlower: "netdevsim offloads no flower rules",
	Mode:     func(*Port) string { return "simulated: it takes routes, and forwards nothing" },
}
