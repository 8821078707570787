package netconf

import (
	"context"
	"iter"

	"github.com/fwdbench/fwdbench/internal/rtnl"
)

// AddRoutes installs routes. They need no record each, as they carry our
// protocol number: Undo removes all that do.
func (e *Editor) AddRoutes(ctx context.Context, conn *rtnl.Conn, routes iter.Seq[rtnl.Route]) (rtnl.Outcome, error) {
	if err := e.record(ourRoutes{}); err != nil {
		return rtnl.Outcome{}, err
	}
	return conn.Add(ctx, routes)
}

type ourRoutes struct{}

func (ourRoutes) undo() error {
	conn, err := rtnl.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Flush(context.Background())
	return err
}
