package agent

import (
	"context"
	"encoding/json"

	"github.com/fwdbench/fwdbench/harness/internal/doctor"
	"github.com/fwdbench/fwdbench/harness/internal/host"
	"github.com/fwdbench/fwdbench/harness/result"
)

// JSON carries a value whose pointers tell zero from unset. Gob by itself
// delivers a pointer to zero as nil.
type JSON[T any] struct{ Value T }

// GobEncode implements gob.GobEncoder.
func (j JSON[T]) GobEncode() ([]byte, error) { return json.Marshal(j.Value) }

// GobDecode implements gob.GobDecoder.
func (j *JSON[T]) GobDecode(data []byte) error { return json.Unmarshal(data, &j.Value) }

// DescribePorts returns the facts of ports in the agent's namespace.
func (c *Client) DescribePorts(ctx context.Context, names ...string) ([]result.Port, error) {
	ports, err := call[JSON[[]result.Port]](ctx, c, "DescribePorts", names)
	return ports.Value, err
}

func (s *service) DescribePorts(names []string, ports *JSON[[]result.Port]) error {
	for _, name := range names {
		port, err := host.DescribePort(name)
		if err != nil {
			return err
		}
		ports.Value = append(ports.Value, port)
	}
	return nil
}

// CPUUse takes a reading, to be compared with another by its CompetingSince.
func (c *Client) CPUUse(ctx context.Context) (host.CPUUse, error) {
	return call[host.CPUUse](ctx, c, "CPUUse", None{})
}

func (s *service) CPUUse(_ None, use *host.CPUUse) (err error) {
	*use, err = host.Local.CPUUse(Name)
	return err
}

// Examine returns what the agent's machine lacks for the role, and what adds noise.
func (c *Client) Examine(ctx context.Context, role doctor.Role) ([]doctor.Finding, error) {
	return call[[]doctor.Finding](ctx, c, "Examine", role)
}

func (s *service) Examine(role doctor.Role, findings *[]doctor.Finding) (err error) {
	*findings, err = doctor.Examine(s.ctx, role)
	return err
}
