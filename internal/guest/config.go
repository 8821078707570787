package guest

import _ "embed"

// KernelConfig is the fragment of a .config that makes a kernel fit for a guest.
//
//go:embed guest.config
var KernelConfig string

const configAdvice = "'fwdbench vm config' lists what a guest's kernel needs"
