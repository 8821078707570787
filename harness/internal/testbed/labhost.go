package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/fwdbench/fwdbench/harness/internal/agent"
	"github.com/fwdbench/fwdbench/harness/internal/process"
	"github.com/fwdbench/fwdbench/harness/internal/remote"
	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/netconf"
)

// rescueTimeout bounds the clean-up after a lost agent, whose host may be gone too.
const rescueTimeout = time.Minute

// A Host is an agent in the namespace where a real machine has its ports. It
// outlives us if we are killed, for as long as it takes to undo its changes.
type Host struct {
	*agent.Client
	name   string       // an ssh destination; empty for this machine
	hangUp func() error // ends the stream, and waits for the agent to end

	abandon func() error // the same, for a host over ssh that may be going down
}

// Connect starts an agent on an ssh destination, or on this machine if that is empty.
func Connect(ctx context.Context, name string) (*Host, error) {
	if name == "" {
		return connectLocally()
	}
	session, err := remote.Dial(ctx, name)
	if errors.As(err, new(*remote.NoClientError)) {
		return nil, errs.Input(err)
	}
	if err != nil {
		return nil, err
	}
	return &Host{agent.NewClient(session.Stream(), session.Stderr), name, session.Close, session.Abandon}, nil
}

// connectLocally gives the agent a session of its own, beyond the reach of the
// terminal and of a signal to our process group.
func connectLocally() (*Host, error) {
	cmd := &exec.Cmd{
		Path: process.Self, Args: []string{agent.Name}, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting an agent: %w", err)
	}
	stream := struct {
		io.Reader
		io.WriteCloser
	}{answers, requests}
	return &Host{Client: agent.NewClient(stream, func() string { return "" }), hangUp: func() error {
		requests.Close()
		if err := cmd.Wait(); err != nil {
			return fmt.Errorf("the agent on this machine did not end cleanly: %w", err)
		}
		return nil
	}}, nil
}

// Close waits until the machine is as the agent found it. Should the agent have
// died, it starts another to undo the journal.
func (h *Host) Close() error {
	err := h.hangUp()
	if err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), rescueTimeout)
	defer cancel()
	if left, cleanErr := Clean(ctx, h.name); cleanErr == nil && left.Undone > 0 {
		return nil
	}
	return fmt.Errorf("%w\n'fwdbench clean --lab FILE' undoes whatever is left", err)
}

// Clean undoes what killed runs have left on a host, named as for Connect.
func Clean(ctx context.Context, name string) (netconf.Recovery, error) {
	h, err := Connect(ctx, name)
	if err != nil {
		return netconf.Recovery{}, err
	}
	recovery, err := h.Recover(ctx)
	return recovery, errors.Join(h.blame(err), h.hangUp())
}

// HostName is how messages name a lab's host.
func HostName(name string) string { return cmp.Or(name, "this machine") }

func (h *Host) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("on %s: %w", HostName(h.name), err)
}

// claim changes nothing, but to undo killed runs.
func (h *Host) claim(ctx context.Context, ports []string, progress func(string)) error {
	claim, err := h.Claim(ctx, ports)
	if claim.Recovered > 0 {
		progress("undid what a killed run had left on " + HostName(h.name))
	}
	if claim.Refusal != "" {
		return errs.Input(h.blame(errors.New(claim.Refusal)))
	}
	return h.blame(err)
}

// isolate starts an agent in a namespace that holds nothing but the ports.
func (h *Host) isolate(ctx context.Context, ports []string) (*agent.Client, int, error) {
	return h.lend(ctx, agent.Loan{Ports: ports})
}

// isolateRouter takes the ports' devices along, where their drivers allow.
func (h *Host) isolateRouter(ctx context.Context, ports []string) (*agent.Client, int, error) {
	return h.lend(ctx, agent.Loan{Ports: ports, Devices: true})
}

func (h *Host) lend(ctx context.Context, loan agent.Loan) (child *agent.Client, pid int, err error) {
	if child, loan.PID, err = h.Spawn(ctx); err == nil {
		err = h.Lend(ctx, loan)
	}
	return child, loan.PID, h.blame(err)
}
