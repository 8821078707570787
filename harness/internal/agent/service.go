package agent

import (
	"context"
	"errors"
	"sync"

	"github.com/fwdbench/fwdbench/harness/internal/host"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/netconf"
	"github.com/fwdbench/fwdbench/offload"
)

const serviceName = "Agent"

// unsupportedMark carries errors.ErrUnsupported across the stream, where an
// error is only its text.
const unsupportedMark = "unsupported: "

// None is the argument or the answer of a call that has none.
type None struct{}

// service holds what the agent has changed. Each of its exported methods is a
// call, and stands beside the Client method that makes it.
type service struct {
	ctx      context.Context // ends with the stream
	children children

	mu       sync.Mutex
	editor   netconf.Editor // a tester's ports, or all that a host agent changes
	portLock *netconf.PortLock
	router   *offload.Router
	lookups  lookupState
	load     loadState

	kernelLoaded bool // for leave to start
}

// do runs one call at a time, and none once undoing may have begun.
func (s *service) do(call func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.ctx.Err(); err != nil {
		return err
	}
	err := call()
	if errors.Is(err, errors.ErrUnsupported) {
		return errors.New(unsupportedMark + err.Error())
	}
	return err
}

func (s *service) undo() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.children.closeAll()
	errs := []error{s.lookups.close(), s.load.close()}
	if s.router != nil {
		errs = append(errs, s.router.Close())
	}
	return errors.Join(append(errs, s.editor.Undo())...)
}

// Describe returns the facts of the agent's machine.
func (c *Client) Describe(ctx context.Context) (result.Machine, error) {
	return call[result.Machine](ctx, c, "Describe", None{})
}

func (s *service) Describe(_ None, facts *result.Machine) (err error) {
	*facts, err = host.Describe()
	return err
}
