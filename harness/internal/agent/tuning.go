package agent

import (
	"context"

	"github.com/fwdbench/fwdbench/harness/internal/tuning"
	"github.com/fwdbench/fwdbench/profiles"
)

// A TuneRequest holds the arguments of Tune.
type TuneRequest struct {
	Ports  []string
	Tuning profiles.Tuning
}

// Tune applies the keys that change the agent's machine and ports, which must
// be up. Most drivers reset the link when they are tuned.
func (c *Client) Tune(ctx context.Context, ports []string, t profiles.Tuning) error {
	return order(ctx, c, "Tune", JSON[TuneRequest]{TuneRequest{ports, t}})
}

func (s *service) Tune(r JSON[TuneRequest], _ *None) error {
	return s.do(func() error { return tuning.Apply(&s.editor, r.Value.Ports, r.Value.Tuning) })
}
