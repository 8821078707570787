package rtnl

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/nlattr"
)

// The kernel dumps routes in parts, and finds its place for the next part by
// counting: from the root in IPv6 (fib6_dump_table), and within a leaf in IPv4
// (fn_trie_dump_leaf). So a route that comes or goes between two parts makes it
// repeat or skip another one, and it does not mark the dump. Within a part
// nothing is skipped.

const (
	maxPasses = 10
	partShift = 1536 // bytes by which the parts of each pass end earlier
)

// dumpChanging reads a table that keeps changing. It repeats the dump with parts that
// end elsewhere, until all that one pass may have skipped lay within a part of another.
func dumpChanging(ctx context.Context, filter Filter, visit func(Entry)) error {
	var earlier []*pass
	seed := maphash.MakeSeed()
	for n := range maxPasses {
		p := &pass{partOf: map[routeID]int{}}
		nextPart := func() error {
			p.part++
			return ctx.Err()
		}
		err := dumpParts(filter, maxPart-n*partShift, nextPart, func(b []byte) {
			id := identify(seed, b)
			has := func(p *pass) bool { return p.partOf[id] != 0 }
			if !has(p) && !slices.ContainsFunc(earlier, has) {
				visit(parseEntry(b))
			}
			p.add(id)
		})
		if err != nil && !errors.Is(err, ErrInterrupted) {
			return err
		}
		if p.coveredBy(earlier) {
			return nil
		}
		earlier = append(earlier, p)
	}
	return ErrInterrupted
}

// A routeID is a hash of what tells a route from the others.
type routeID uint64

func identify(seed maphash.Seed, message []byte) routeID {
	var h maphash.Hash
	h.SetSeed(seed)
	h.Write(message[:8]) // struct rtmsg without its flags, which drivers change
	for kind, value := range nlattr.Attrs(message[unix.SizeofRtMsg:]).All() {
		if kind != unix.RTA_CACHEINFO && kind != unix.RTA_EXPIRES {
			h.Write(value)
		}
	}
	return routeID(h.Sum64())
}

// A pass is where the routes stood in one dump.
type pass struct {
	partOf map[routeID]int // from 1
	gaps   [][2]routeID    // the last route of a part, and the first of the next

	part int // that is being read
	last routeID
}

func (p *pass) add(id routeID) {
	repeated := p.partOf[id] != 0 // the kernel went back, and so skipped nothing
	if len(p.partOf) > 0 && p.partOf[p.last] != p.part && !repeated {
		p.gaps = append(p.gaps, [2]routeID{p.last, id})
	}
	p.partOf[id], p.last = p.part, id
}

// coveredBy reports whether the other passes have read what lies in each gap, and after the end.
func (p *pass) coveredBy(others []*pass) bool {
	for _, gap := range p.gaps {
		spans := func(o *pass) bool { return o.partOf[gap[0]] != 0 && o.partOf[gap[0]] == o.partOf[gap[1]] }
		if !slices.ContainsFunc(others, spans) {
			return false
		}
	}
	return slices.ContainsFunc(others, func(o *pass) bool { return o.last == p.last })
}
