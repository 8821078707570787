package result

// A Machine is a kernel on a CPU.
type Machine struct {
	Host            string            `json:"host"`
	Kernel          string            `json:"kernel"`
	CPU             string            `json:"cpu"`
	CPUs            int               `json:"cpus"`
	Mitigations     string            `json:"mitigations"`     // what the command line asked for
	Vulnerabilities map[string]string `json:"vulnerabilities"` // what the kernel made of it
	Cmdline         string            `json:"cmdline"`

	// KernelLog holds the boot's messages about parameters and mitigations. It
	// is empty only if they could not be read, and then NoKernelLog says why.
	KernelLog   []string `json:"kernel_log,omitempty"`
	NoKernelLog string   `json:"no_kernel_log,omitempty"`
}
