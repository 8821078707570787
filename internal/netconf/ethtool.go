package netconf

import (
	"errors"
	"fmt"

	"github.com/safchain/ethtool"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/rtnl"
)

// Ethtool calls a method of the library that reads something of a port, such as
// (*ethtool.Ethtool).DriverInfo, in the calling thread's network namespace.
func Ethtool[T any](read func(*ethtool.Ethtool, string) (T, error), port string) (value T, err error) {
	err = withEthtool(func(tool *ethtool.Ethtool) (err error) {
		value, err = read(tool, port)
		return err
	})
	return value, err
}

func withEthtool(f func(*ethtool.Ethtool) error) error {
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return err
	}
	defer tool.Close()
	return f(tool)
}

// Features returns a port's offloads by ethtool's long names for them, such as "rx-gro".
func Features(port string) (map[string]ethtool.FeatureState, error) {
	states, err := Ethtool((*ethtool.Ethtool).FeaturesWithState, port)
	return states, wrap(err, "reading the features of %s", port)
}

// SetFeature switches one of them.
func (e *Editor) SetFeature(port, name string, on bool) error {
	features, err := Features(port)
	if err != nil {
		return err
	}
	if err := e.Record(feature{port, name, features[name].Active}); err != nil {
		return err
	}
	return feature{port, name, on}.apply()
}

type feature struct {
	Port, Name string
	On         bool
}

func (f feature) apply() error {
	err := withEthtool(func(tool *ethtool.Ethtool) error { return tool.Change(f.Port, map[string]bool{f.Name: f.On}) })
	return wrap(err, "switching %s on %s", f.Name, f.Port)
}

func (f feature) Undo() error { return IfPresent(f.Port, func(rtnl.Link) error { return f.apply() }) }

// SetQueues gives a port n queues each way.
func (e *Editor) SetQueues(port string, n int) error {
	return tune(e, port, "queues", func(c *channels) {
		if c.Combined > 0 {
			c.Combined, c.RX, c.TX = uint32(n), 0, 0
		} else {
			c.RX, c.TX = uint32(n), uint32(n)
		}
	})
}

// SetRXUsecs fixes the delay of a port's receive interrupts.
func (e *Editor) SetRXUsecs(port string, usecs int) error {
	return tune(e, port, "coalescing", func(c *coalescing) { c.RXUsecs, c.AdaptiveRX = uint32(usecs), 0 })
}

// SetTXUsecs fixes the delay of a port's transmit interrupts.
func (e *Editor) SetTXUsecs(port string, usecs int) error {
	return tune(e, port, "coalescing", func(c *coalescing) { c.TXUsecs, c.AdaptiveTX = uint32(usecs), 0 })
}

// SetPauseFrames switches flow control both ways. It leaves its negotiation
// alone, which some drivers tie to that of the link.
func (e *Editor) SetPauseFrames(port string, on bool) error {
	return tune(e, port, "pause frames", func(p *pause) {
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
	Step
	read(port string) (S, error)
	apply(*ethtool.Ethtool) error
}

func tune[S portSetting[S]](e *Editor, port, what string, change func(*S)) (err error) {
	defer func() {
		if errors.Is(err, unix.EOPNOTSUPP) {
			err = fmt.Errorf("the driver of %s cannot set its %s so: %w", port, what, errors.ErrUnsupported)
		} else {
			err = wrap(err, "setting the %s of %s", what, port)
		}
	}()
	var old S
	if old, err = old.read(port); err != nil {
		return err
	}
	want := old
	if change(&want); want == old { // setting it anyway may reset the link
		return nil
	}
	if err := e.Record(old); err != nil {
		return err
	}
	if err := withEthtool(want.apply); err != nil {
		return fmt.Errorf("the driver refused %v: %w", want, err)
	}
	return readBack(want, func() (S, error) { return want.read(port) })
}

// ifTold returns the zero setting, whose Undo does nothing, if the driver does not tell.
func ifTold[S portSetting[S]](port string) (none S) {
	if setting, err := none.read(port); err == nil {
		return setting
	}
	return none
}

func restore[S portSetting[S]](port string, old S) error {
	if port == "" {
		return nil
	}
	return IfPresent(port, func(rtnl.Link) error {
		now, err := old.read(port)
		if err == nil && now != old {
			err = withEthtool(old.apply)
		}
		return wrap(err, "restoring %v on %s", old, port)
	})
}

type channels struct {
	Port             string
	Combined, RX, TX uint32
}

func (c channels) Undo() error { return restore(c.Port, c) }

func (c channels) String() string {
	return fmt.Sprintf("combined %d rx %d tx %d", c.Combined, c.RX, c.TX)
}

func (channels) read(port string) (channels, error) {
	now, err := Ethtool((*ethtool.Ethtool).GetChannels, port)
	return channels{port, now.CombinedCount, now.RxCount, now.TxCount}, err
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

func (c coalescing) Undo() error { return restore(c.Port, c) }

func (c coalescing) String() string {
	return fmt.Sprintf("rx-usecs %d tx-usecs %d adaptive-rx %d adaptive-tx %d", c.RXUsecs, c.TXUsecs, c.AdaptiveRX, c.AdaptiveTX)
}

func (coalescing) read(port string) (coalescing, error) {
	now, err := Ethtool((*ethtool.Ethtool).GetCoalesce, port)
	return coalescing{port, now.RxCoalesceUsecs, now.TxCoalesceUsecs, now.UseAdaptiveRxCoalesce, now.UseAdaptiveTxCoalesce}, err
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

func (p pause) Undo() error { return restore(p.Port, p) }

func (p pause) String() string { return fmt.Sprintf("autoneg %d rx %d tx %d", p.Autoneg, p.RX, p.TX) }

func (pause) read(port string) (pause, error) {
	now, err := Ethtool((*ethtool.Ethtool).GetPause, port)
	return pause{port, now.Autoneg, now.RxPause, now.TxPause}, err
}

func (p pause) apply(tool *ethtool.Ethtool) error {
	_, err := tool.SetPause(p.Port, ethtool.Pause{Autoneg: p.Autoneg, RxPause: p.RX, TxPause: p.TX})
	return err
}
