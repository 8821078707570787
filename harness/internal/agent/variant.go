package agent

import (
	"context"
	"errors"

	"github.com/fwdbench/fwdbench/offload"
)

// Vary sets up the lookup of a router that has just been opened.
func (c *Client) Vary(ctx context.Context, v offload.Variant) error { return order(ctx, c, "Vary", v) }

func (s *service) Vary(v offload.Variant, _ *None) error {
	return s.do(func() error {
		if s.router == nil {
			return errors.New("this agent is no router")
		}
		return s.router.Vary(v)
	})
}
