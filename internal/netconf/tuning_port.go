package netconf

import (
	"errors"
	"fmt"

	"github.com/safchain/ethtool"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// SetQueues gives a port n queues each way.
func (e *Editor) SetQueues(port string, n int) error {
	return tune(e, port, "queues", channels{Port: port}, func(c *channels) {
		if c.Combined > 0 {
			c.Combined, c.RX, c.TX = uint32(n), 0, 0
		} else {
			c.RX, c.TX = uint32(n), uint32(n)
		}
	})
}

// SetRXUsecs fixes the delay of a port's receive interrupts.
func (e *Editor) SetRXUsecs(port string, usecs int) error {
	return tune(e, port, "coalescing", coalescing{Port: port}, func(c *coalescing) {
		c.RXUsecs, c.AdaptiveRX = uint32(usecs), 0
	})
}

// SetTXUsecs fixes the delay of a port's transmit interrupts.
func (e *Editor) SetTXUsecs(port string, usecs int) error {
	return tune(e, port, "coalescing", coalescing{Port: port}, func(c *coalescing) {
		c.TXUsecs, c.AdaptiveTX = uint32(usecs), 0
	})
}

// SetPauseFrames switches flow control both ways. It leaves its negotiation
// alone, which some drivers tie to that of the link.
func (e *Editor) SetPauseFrames(port string, on bool) error {
	return tune(e, port, "pause frames", pause{Port: port}, func(p *pause) {
		p.RX, p.TX = 0, 0
		if on {
			p.RX, p.TX = 1, 1
		}
	})
}

// A portSetting is a group of ethtool's values for one port, and the step that
// puts them back.
type portSetting[S any] interface {
	comparable
	step
	current(*ethtool.Ethtool) (S, error)
	apply(*ethtool.Ethtool) error
}

func tune[S portSetting[S]](e *Editor, port, what string, setting S, change func(*S)) error {
	err := withEthtool(func(tool *ethtool.Ethtool) error {
		old, err := setting.current(tool)
		if err != nil {
			return err
		}
		want := old
		if change(&want); want == old { // spares the link a reset
			return nil
		}
		if err := e.record(old); err != nil {
			return err
		}
		if err := want.apply(tool); err != nil {
			return fmt.Errorf("the driver refused %v: %w", want, err)
		}
		return readBack(want, func() (S, error) { return want.current(tool) })
	})
	switch {
	case errors.Is(err, unix.EOPNOTSUPP):
		return fmt.Errorf("the driver of %s cannot set its %s so: %w", port, what, errors.ErrUnsupported)
	case err != nil:
		return fmt.Errorf("setting the %s of %s: %w", what, port, err)
	}
	return nil
}

func restore[S portSetting[S]](port string, old S) error {
	return ifPresent(port, func(netlink.Link) error {
		return withEthtool(func(tool *ethtool.Ethtool) error {
			now, err := old.current(tool)
			if err == nil && now != old {
				err = old.apply(tool)
			}
			if err != nil {
				return fmt.Errorf("restoring %v on %s: %w", old, port, err)
			}
			return nil
		})
	})
}

func withEthtool(f func(*ethtool.Ethtool) error) error {
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return err
	}
	defer tool.Close()
	return f(tool)
}

type channels struct {
	Port             string
	Combined, RX, TX uint32
}

func (c channels) undo() error { return restore(c.Port, c) }

func (c channels) String() string {
	return fmt.Sprintf("combined %d rx %d tx %d", c.Combined, c.RX, c.TX)
}

func (c channels) current(tool *ethtool.Ethtool) (channels, error) {
	now, err := tool.GetChannels(c.Port)
	return channels{c.Port, now.CombinedCount, now.RxCount, now.TxCount}, err
}

func (c channels) apply(tool *ethtool.Ethtool) error {
	all, err := tool.GetChannels(c.Port)
	if err != nil {
		return err
	}
	if c.Combined > all.MaxCombined || c.RX > all.MaxRx || c.TX > all.MaxTx {
		return fmt.Errorf("it has at most %v", channels{c.Port, all.MaxCombined, all.MaxRx, all.MaxTx})
	}
	all.CombinedCount, all.RxCount, all.TxCount = c.Combined, c.RX, c.TX
	_, err = tool.SetChannels(c.Port, all)
	return err
}

type coalescing struct {
	Port                   string
	RXUsecs, TXUsecs       uint32
	AdaptiveRX, AdaptiveTX uint32
}

func (c coalescing) undo() error { return restore(c.Port, c) }

func (c coalescing) String() string {
	return fmt.Sprintf("rx-usecs %d tx-usecs %d adaptive-rx %d adaptive-tx %d", c.RXUsecs, c.TXUsecs, c.AdaptiveRX, c.AdaptiveTX)
}

func (c coalescing) current(tool *ethtool.Ethtool) (coalescing, error) {
	now, err := tool.GetCoalesce(c.Port)
	return coalescing{c.Port, now.RxCoalesceUsecs, now.TxCoalesceUsecs, now.UseAdaptiveRxCoalesce, now.UseAdaptiveTxCoalesce}, err
}

// apply sets the delays before it switches adaptation on, as Intel's drivers
// refuse to do both at once.
func (c coalescing) apply(tool *ethtool.Ethtool) error {
	all, err := tool.GetCoalesce(c.Port)
	if err != nil {
		return err
	}
	all.RxCoalesceUsecs, all.TxCoalesceUsecs = c.RXUsecs, c.TXUsecs
	all.UseAdaptiveRxCoalesce &= c.AdaptiveRX
	all.UseAdaptiveTxCoalesce &= c.AdaptiveTX
	if _, err := tool.SetCoalesce(c.Port, all); err != nil {
		return err
	}
	if all.UseAdaptiveRxCoalesce != c.AdaptiveRX || all.UseAdaptiveTxCoalesce != c.AdaptiveTX {
		all.UseAdaptiveRxCoalesce, all.UseAdaptiveTxCoalesce = c.AdaptiveRX, c.AdaptiveTX
		_, err = tool.SetCoalesce(c.Port, all)
	}
	return err
}

type pause struct {
	Port            string
	Autoneg, RX, TX uint32
}

func (p pause) undo() error { return restore(p.Port, p) }

func (p pause) String() string { return fmt.Sprintf("autoneg %d rx %d tx %d", p.Autoneg, p.RX, p.TX) }

func (p pause) current(tool *ethtool.Ethtool) (pause, error) {
	now, err := tool.GetPause(p.Port)
	return pause{p.Port, now.Autoneg, now.RxPause, now.TxPause}, err
}

func (p pause) apply(tool *ethtool.Ethtool) error {
	_, err := tool.SetPause(p.Port, ethtool.Pause{Autoneg: p.Autoneg, RxPause: p.RX, TxPause: p.TX})
	return err
}
