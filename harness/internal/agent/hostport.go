package agent

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/safchain/ethtool"
)

// linkPatience is how long optics may take to train.
const linkPatience = 30 * time.Second

// A HostPort is what a bed must know of a port that it did not make.
type HostPort struct {
	Veth     bool
	RXQueues int // 0 if the driver does not tell
}

// InspectPort looks at a port in the agent's namespace.
func (c *Client) InspectPort(ctx context.Context, name string) (HostPort, error) {
	return call[HostPort](ctx, c, "InspectPort", name)
}

func (s *service) InspectPort(name string, port *HostPort) error {
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return err
	}
	defer tool.Close()
	driver, err := tool.DriverName(name)
	if err != nil {
		return fmt.Errorf("asking %s for its driver: %w", name, err)
	}
	port.Veth = driver == "veth"
	if channels, err := tool.GetChannels(name); err == nil {
		port.RXQueues = int(channels.RxCount + channels.CombinedCount)
	}
	return nil
}

// AwaitLinks returns once the ports, which are up, have a carrier.
func (c *Client) AwaitLinks(ctx context.Context, ports []string) error {
	return order(ctx, c, "AwaitLinks", ports)
}

func (s *service) AwaitLinks(ports []string, _ *None) error {
	deadline := time.Now().Add(linkPatience)
	for len(ports) > 0 {
		port, err := net.InterfaceByName(ports[0])
		switch {
		case err != nil:
			return fmt.Errorf("port %s: %w", ports[0], err)
		case port.Flags&net.FlagRunning != 0:
			ports = ports[1:]
		case time.Now().After(deadline):
			return fmt.Errorf("%s has no link; is the router's port cabled and up?", port.Name)
		default:
			time.Sleep(20 * time.Millisecond)
		}
	}
	return nil
}
