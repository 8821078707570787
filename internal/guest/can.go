package guest

// CanPrepare says what this host lacks to build an image, and how to get it.
func CanPrepare() error { return checkBuildHost() }

// CanAccelerate reports whether guests will run under KVM.
func CanAccelerate() bool { return kvmUsable() }
