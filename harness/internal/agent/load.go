package agent

import (
	"context"
	"errors"

	"github.com/fwdbench/fwdbench/internal/netconf"
	"github.com/fwdbench/fwdbench/trafficgen"
)

// loadState is what an agent holds for the length of one measurement under load.
type loadState struct {
	editor    netconf.Editor
	generator *trafficgen.Generator
}

func (l *loadState) close() (err error) {
	if l.generator != nil {
		err, l.generator = l.generator.Close(), nil
	}
	return errors.Join(err, l.editor.Undo())
}

// NoteQueues has the ports' queues put back when the agent ends, whoever
// changes them. It is for the agent that has claimed the ports, before it lends them.
func (c *Client) NoteQueues(ctx context.Context, ports []string) error {
	return order(ctx, c, "NoteQueues", ports)
}

func (s *service) NoteQueues(ports []string, _ *None) error {
	return s.do(func() (err error) {
		for _, port := range ports {
			err = errors.Join(err, s.editor.NoteQueues(port))
		}
		return err
	})
}
