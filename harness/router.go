package harness

import (
	"context"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/internal/devlink"
	"github.com/fwdbench/fwdbench/offload"
)

// openRouter makes a router of the station's agent.
func (v *visit) openRouter(ctx context.Context, s *station, variant offload.Variant) error {
	byPath := map[string]offload.Settings{}
	for path, set := range v.profile.Settings {
		byPath[path] = offload.Settings{
			Settings: devlink.Settings{Eswitch: set.Eswitch, Params: set.Params, Resources: set.Resources},
			Queues:   set.Queues,
		}
	}
	opened, err := agent.OpenRouter.Call(ctx, s.Agent, agent.RouterSpec{Ports: s.Ports, Settings: byPath, Variant: variant})
	s.device, s.broken = opened.Device, opened.Variant.Err()
	return err
}
