package rtnl

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Filter selects the routes of a dump. A zero field selects all.
type Filter struct {
	Family   uint8 // unix.AF_INET or unix.AF_INET6
	Protocol uint8
	Table    uint8 // which must exist
}

// Scan streams the selected routes of every table through visit, which gathers
// what it wants in a T. A route that is there throughout is visited exactly once,
// whatever happens to the others. Scan may start again from a zero T.
func Scan[T any](ctx context.Context, filter Filter, visit func(*T, Entry)) (T, error) {
	families := []uint8{filter.Family}
	if filter.Family == 0 {
		families = []uint8{unix.AF_INET, unix.AF_INET6}
	}
	var state, zero T
	var err error
	for _, dump := range []func(context.Context, Filter, func(Entry)) error{dumpUnchanged, dumpChanging} {
		state, err = zero, nil
		for i := 0; i < len(families) && err == nil; i++ {
			err = dump(ctx, Filter{families[i], filter.Protocol, filter.Table}, func(e Entry) { visit(&state, e) })
		}
		if !errors.Is(err, ErrInterrupted) {
			break
		}
	}
	if err != nil {
		return zero, fmt.Errorf("reading routes: %w", err)
	}
	return state, nil
}

// Dump is one pass over one family. If routes change meanwhile it may repeat or
// lack others, mostly without [ErrInterrupted].
func Dump(ctx context.Context, filter Filter, visit func(Entry)) error {
	return dumpParts(filter, maxPart, ctx.Err, func(b []byte) { visit(parseEntry(b)) })
}

// dumpUnchanged is Dump, but ends with ErrInterrupted once the kernel announces a change.
func dumpUnchanged(ctx context.Context, filter Filter, visit func(Entry)) error {
	changes, err := Dial()
	if err != nil {
		return err
	}
	defer changes.Close()
	routes := uint32(unix.RTNLGRP_IPV4_ROUTE)
	if filter.Family == unix.AF_INET6 {
		routes = unix.RTNLGRP_IPV6_ROUTE
	}
	// Routes may go unannounced with their link or their nexthop object.
	for _, group := range []uint32{routes, unix.RTNLGRP_LINK, unix.RTNLGRP_NEXTHOP} {
		if err := changes.conn.JoinGroup(group); err != nil {
			return err
		}
	}
	unchanged := func() error {
		if announced, err := changes.receive(); len(announced) > 0 || err != nil { // ENOBUFS, if they were many
			return ErrInterrupted
		}
		return ctx.Err()
	}
	return dumpParts(filter, maxPart, unchanged, func(b []byte) { visit(parseEntry(b)) })
}

// dumpParts calls onPart before the routes of each part, and stops at its error.
// The first part has up to firstPart bytes.
func dumpParts(filter Filter, firstPart int, onPart func() error, visit func([]byte)) error {
	c, err := dial(firstPart)
	if err != nil {
		return err
	}
	defer c.Close()
	header := [unix.SizeofRtMsg]byte{0: filter.Family, 4: filter.Table, 5: filter.Protocol}
	if err := c.ask(unix.RTM_GETROUTE, unix.NLM_F_DUMP, header[:]); err != nil {
		return err
	}
	return readAnswers(func() ([]syscall.NetlinkMessage, error) {
		if err := onPart(); err != nil {
			return nil, err
		}
		return c.receive()
	}, func(b []byte) {
		if b[0] == filter.Family { // a kernel without the family answers with all the others
			visit(b)
		}
	})
}
