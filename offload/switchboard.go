package offload

import (
	"context"
	"errors"

	"github.com/fwdbench/fwdbench/internal/netconf"
	"github.com/fwdbench/fwdbench/offload/routes"
)

// A switchboard lets paths with different settings share a router. A change of
// settings takes every table out, and each goes in again when its path is next activated.
type switchboard struct {
	router *Router
	byPath map[string]Settings

	devices   []settable
	queues    netconf.Editor
	queuesNow int

	tables  map[string]*routes.Table // that the caller has programmed
	loaded  map[string]bool          // those of them that are in
	active  string
	checked map[checkedFamily]error // to ask again might take a reload
}

type checkedFamily struct {
	path   string
	family routes.Family
}

// under runs f with a path's settings, and leaves the active path active.
func (b *switchboard) under(ctx context.Context, path string, f func() error) error {
	interrupted := ""
	if b.active != "" && (!b.inForce(path) || b.queuesNow != b.byPath[path].Queues) {
		interrupted = b.active
		if err := b.deactivate(ctx); err != nil {
			return err
		}
	}
	err := b.take(ctx, path)
	if err == nil {
		err = f()
	}
	if interrupted != "" {
		err = errors.Join(err, b.activate(ctx, interrupted))
	}
	return err
}

func (b *switchboard) activate(ctx context.Context, path string) error {
	if err := b.take(ctx, path); err != nil {
		return err
	}
	if table := b.tables[path]; table != nil && !b.loaded[path] {
		if _, err := b.router.paths[path].Program(ctx, table); err != nil {
			return err
		}
		b.loaded[path] = true
	}
	b.active = path
	return b.router.paths[path].Activate(ctx)
}

func (b *switchboard) deactivate(ctx context.Context) error {
	path := b.active
	b.active = ""
	return b.router.paths[path].Deactivate(ctx)
}

func (b *switchboard) unload(ctx context.Context) error {
	for path := range b.loaded {
		delete(b.loaded, path)
		if err := b.router.paths[path].Remove(ctx); err != nil {
			return err
		}
	}
	return nil
}

// A settingPath is a path that takes its settings whenever it needs them.
type settingPath struct {
	Path
	name  string
	board *switchboard
}

func (p settingPath) Check(family routes.Family) error {
	key := checkedFamily{p.name, family}
	if _, ok := p.board.checked[key]; !ok {
		p.board.checked[key] = p.board.under(context.Background(), p.name, func() error { return p.Path.Check(family) })
	}
	return p.board.checked[key]
}

func (p settingPath) Program(ctx context.Context, table *routes.Table) (installed Installed, err error) {
	err = p.board.under(ctx, p.name, func() (err error) {
		if installed, err = p.Path.Program(ctx, table); err == nil {
			installed.Settings = p.board.describe()
			p.board.tables[p.name], p.board.loaded[p.name] = table, true
		}
		return err
	})
	return installed, err
}

func (p settingPath) Activate(ctx context.Context) error { return p.board.activate(ctx, p.name) }

func (p settingPath) Deactivate(ctx context.Context) error {
	if p.board.active != p.name {
		return nil
	}
	return p.board.deactivate(ctx)
}

func (p settingPath) Remove(ctx context.Context) error {
	loaded := p.board.loaded[p.name]
	delete(p.board.tables, p.name)
	delete(p.board.loaded, p.name)
	if !loaded {
		return nil
	}
	return p.Path.Remove(ctx)
}
