package trafficgen

import "context"

// OpenOn is Open with the timestamp ioctls answered by the test.
var OpenOn = open

// ProbeWithoutLooking sends n probes before it reads any, like a tester that cannot keep up.
func (g *Generator) ProbeWithoutLooking(ctx context.Context, n int) ([]Result, error) {
	return runTrials(Plan{Probes: n}, []*Generator{g}, func(trials []*trial) error {
		for range n {
			if _, err := trials[0].prober.send(probe{}, false); err != nil {
				return err
			}
		}
		return drain(ctx, minLinger, trials[0].prober)
	})
}
