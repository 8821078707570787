package agent

import (
	"context"
	"errors"
	"time"

	"github.com/fwdbench/fwdbench/offload"
)

// A ChurnRequest names a path, and the routes to change on it.
type ChurnRequest struct {
	Path  string
	Churn offload.Churn
	Limit time.Duration
}

// CheckChurn says why the path's routes cannot be changed one by one.
func (p Path) CheckChurn(ctx context.Context) error {
	return order(ctx, p.client, "CheckChurn", PathRequest{Path: p.name})
}

func (s *service) CheckChurn(r PathRequest, _ *None) error {
	return s.onPath(r, func(offload.Path) error { return s.router.CheckChurn(r.Path) })
}

// Churn changes routes, and gives up at the limit. Its times are by the agent's Clock.
func (p Path) Churn(ctx context.Context, c offload.Churn, limit time.Duration) (offload.Churned, error) {
	ctx, cancel := context.WithTimeout(ctx, patience+limit)
	defer cancel()
	return call[offload.Churned](ctx, p.client, "Churn", ChurnRequest{p.name, c, limit})
}

func (s *service) Churn(r ChurnRequest, done *offload.Churned) error {
	return s.onPath(PathRequest{Path: r.Path}, func(offload.Path) (err error) {
		ctx, cancel := context.WithTimeout(s.ctx, r.Limit)
		defer cancel()
		if *done, err = s.router.Churn(ctx, r.Churn, rawClock); errors.Is(err, context.DeadlineExceeded) {
			return errors.New("the router takes updates far more slowly than asked; lower churn.rate")
		}
		return err
	})
}

// EndChurn puts the table back as it was.
func (p Path) EndChurn(ctx context.Context, c offload.Churn) error {
	return order(ctx, p.client, "EndChurn", ChurnRequest{Path: p.name, Churn: c})
}

func (s *service) EndChurn(r ChurnRequest, _ *None) error {
	return s.onPath(PathRequest{Path: r.Path}, func(offload.Path) error { return s.router.EndChurn(s.ctx, r.Churn) })
}
