package result

// A Machine is a kernel on a CPU.
type Machine struct {
	Host            string            `json:"host"`
	Kernel          string            `json:"kernel"`
	CPU             string            `json:"cpu"`
	CPUs            int               `json:"cpus"`
	Mitigations     string            `json:"mitigations"`     // what the command line asked for
	Vulnerabilities map[string]string `json:"vulnerabilities"` // what the kernel made of it
}
