package trafficgen

import "context"

// Run follows the plan, waits for the frames to come back, and accounts for them.
// Frames of earlier runs that come back only now are ignored.
func (g *Generator) Run(ctx context.Context, plan Plan) (Result, error) {
	results, err := Interleave(ctx, plan, maxProbes, g)
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}
