package harness

import (
	"context"

	"github.com/fwdbench/fwdbench/internal/devlink"
	"github.com/fwdbench/fwdbench/offload"
)

// openRouter makes a router of the station's agent.
func (v *visit) openRouter(ctx context.Context, s *station) (err error) {
	if s.device, err = s.Agent.OpenRouter(ctx, s.Ports); err != nil || len(v.profile.Settings) == 0 {
		return err
	}
	byPath := map[string]offload.Settings{}
	for path, set := range v.profile.Settings {
		byPath[path] = offload.Settings{
			Settings: devlink.Settings{Eswitch: set.Eswitch, Params: set.Params, Resources: set.Resources},
			Queues:   set.Queues,
		}
	}
	return s.Agent.Configure(ctx, byPath)
}
