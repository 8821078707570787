package offload

import (
	"context"

	"github.com/fwdbench/fwdbench/offload/internal/xdp"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// xdpFIBKind forwards in the driver, by an XDP program that asks the kernel's table.
var xdpFIBKind = Kind{
	Name: "xdp-fib", Forwarder: XDP, UsesFIB: true, Options: xdpOptions,
	open:   func(r *Router, spec PathSpec) Path { return &xdpFIBPath{&r.fib, newXDPHook(r, spec)} },
	survey: (*Router).surveyXDP, racesUpdates: true,
}

type xdpFIBPath struct {
	*fib
	xdpHook
}

func (p *xdpFIBPath) Check(family routes.Family) error {
	if err := p.checkFamily(family); err != nil {
		return err
	}
	return p.prepare()
}

func (p *xdpFIBPath) prepare() error {
	if p.program == nil {
		if err := p.load(xdp.LoadFIB); err != nil {
			return err
		}
	}
	return p.findMode()
}

func (p *xdpFIBPath) Program(ctx context.Context, table *routes.Table) (Installed, error) {
	if err := p.prepare(); err != nil {
		return Installed{}, err
	}
	installed, err := p.fib.Program(ctx, table)
	return p.describe(installed), err
}

func (p *xdpFIBPath) Activate(ctx context.Context) error   { return p.activate(ctx) }
func (p *xdpFIBPath) Deactivate(ctx context.Context) error { return p.deactivate(ctx) }
func (p *xdpFIBPath) Counters() (Counters, error)          { return p.counters() }
