package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/fwdbench/fwdbench/internal/netconf"
)

// lockPatience covers an agent whose controller has just died, and that has yet
// to notice. Once it is undoing, we wait for as long as that takes.
const lockPatience = 2 * time.Second

var errNotRoot = errors.New("the ports of a real host need root; run it with sudo")

// Recover undoes what killed runs have left on the agent's machine.
func (c *Client) Recover(ctx context.Context) (netconf.Recovery, error) {
	return call[netconf.Recovery](ctx, c, "Recover", None{})
}

func (s *service) Recover(_ None, recovery *netconf.Recovery) error {
	return s.do(func() (err error) {
		*recovery, err = netconf.Recover()
		return err
	})
}

// A Claim is the answer to a request for ports.
type Claim struct {
	Refusal   string // why they cannot be had, and the fix; empty if they are ours
	Recovered int    // killed runs that had to be undone first
}

// Claim keeps other runs off the ports until the agent ends, and starts the
// journal of whatever the agent changes from then on. It comes before any change.
func (c *Client) Claim(ctx context.Context, ports []string) (Claim, error) {
	return call[Claim](ctx, c, "Claim", ports)
}

func (s *service) Claim(ports []string, claim *Claim) error {
	return s.do(func() (err error) {
		if os.Geteuid() != 0 {
			return claim.refuse(errNotRoot)
		}
		if s.portLock, err = lockPatiently(ports); err != nil {
			return claim.refuse(err)
		}
		// Whoever had the ports is dead by now, and may have left them elsewhere.
		recovery, err := netconf.Recover()
		if claim.Recovered = recovery.Undone; err != nil {
			return err
		}
		var faults []error
		for _, port := range ports {
			faults = append(faults, netconf.CheckSpare(port))
		}
		if err := errors.Join(faults...); err != nil {
			return claim.refuse(err)
		}
		return s.editor.OpenJournal()
	})
}

// refuse is an answer, and no failure of the call.
func (c *Claim) refuse(why error) error {
	c.Refusal = why.Error()
	return nil
}

func lockPatiently(ports []string) (*netconf.PortLock, error) {
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(50 * time.Millisecond) {
		late := time.Now().After(deadline)
		if lock, err := netconf.LockPorts(ports...); late || !errors.Is(err, netconf.ErrPortInUse) {
			return lock, err
		}
	}
}

// A Loan hands claimed ports to a child that the agent has spawned.
type Loan struct {
	PID     int
	Ports   []string
	Devices bool // the ports' devices go along where they can, as a router needs
}

// Lend moves the ports into the child's namespace, until the agent ends.
func (c *Client) Lend(ctx context.Context, loan Loan) error { return order(ctx, c, "Lend", loan) }

func (s *service) Lend(loan Loan, _ *None) error {
	return s.do(func() error {
		if _, err := s.children.find(loan.PID); err != nil {
			return fmt.Errorf("lending ports: %w", err)
		}
		if loan.Devices {
			return s.editor.LendDevices(loan.PID, loan.Ports...)
		}
		return s.editor.Lend(loan.PID, loan.Ports...)
	})
}
