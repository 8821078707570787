package agent

import (
	"github.com/fwdbench/fwdbench/harness/internal/host"
	"github.com/fwdbench/fwdbench/internal/rtnl"
	"github.com/fwdbench/fwdbench/offload"
)

// A SurveyedPort is what a port is and what it can do.
type SurveyedPort struct {
	Name     string `json:"name"`
	Driver   string `json:"driver"`
	Firmware string `json:"firmware,omitempty"`
	Bus      string `json:"bus,omitempty"`
	NUMANode int    `json:"numa_node"` // -1 for none
	RXQueues int    `json:"rx_queues"` // 0 if the driver does not tell
	TXQueues int    `json:"tx_queues"`

	Refused    string `json:"refused,omitempty"` // why a run would not take it, and the fix
	MovesWhole bool   `json:"moves_whole"`       // as a router's port, it has its device reloaded

	offload.Capabilities
}

// SurveyPorts looks at ports of this namespace, or at all that could be cabled if
// none is named. It changes nothing.
func SurveyPorts(ports []string) (surveyed []SurveyedPort, err error) {
	if len(ports) == 0 {
		if ports, err = cabledPorts(); err != nil {
			return nil, err
		}
	}
	for _, name := range ports {
		p, err := surveyPort(name)
		if err != nil {
			return nil, err
		}
		surveyed = append(surveyed, p)
	}
	return surveyed, nil
}

// cabledPorts leaves out bridges, VLANs, tunnels and the like.
func cabledPorts() (names []string, err error) {
	links, err := rtnl.Links()
	for _, link := range links {
		if link.Ethernet && (link.Kind == "" || link.Kind == "veth") {
			names = append(names, link.Name)
		}
	}
	return names, err
}

func surveyPort(name string) (SurveyedPort, error) {
	p := SurveyedPort{Name: name, NUMANode: -1}
	if err := host.CheckPort(name); err != nil {
		p.Refused = err.Error()
	}
	facts, err := host.DescribePort(name)
	if err == nil {
		p.Capabilities, err = offload.Survey(name)
	}
	if err != nil && p.Refused != "" { // it is missing, or no Ethernet port
		return p, nil
	}
	p.Driver, p.Firmware, p.Bus, p.RXQueues, p.TXQueues = facts.Driver, facts.Firmware, facts.Bus, facts.RXQueues, facts.TXQueues
	if facts.NUMANode != nil {
		p.NUMANode = *facts.NUMANode
	}
	p.MovesWhole = host.MovesWhole(name)
	return p, err
}
