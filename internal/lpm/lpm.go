// Package lpm builds longest-prefix-match tables in BPF maps.
//
// A BPF program includes lpm.h, which declares the maps and has an inline lookup
// for each algorithm and family, such as lpm_dir_ipv4. Give bpf2go this
// directory with -I. Then, in Go:
//
//	table, err := lpm.Build(lpm.Dir248, routes, lpm.DefaultCap())
//	defer table.Close()
//	spec, err := loadMyProgram() // from bpf2go
//	err = table.Load(spec, &myObjects)
//
// The verifier walks an inline lookup once for each turn of a loop around it. A
// program that loops should call it through a global function.
package lpm

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/netip"
	"slices"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/rlimit"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
)

// An Algorithm is a way to lay a table out and search it.
type Algorithm string

// The algorithms.
const (
	Dir248       Algorithm = "dir-24-8" // for IPv6, strides of 16 and then 8 bits
	BinarySearch Algorithm = "bsearch"  // over sorted, disjoint ranges
	Trie         Algorithm = "lpm-trie" // BPF_MAP_TYPE_LPM_TRIE
)

// MaxHop is the greatest next hop that every algorithm can store.
const MaxHop = 1<<15 - 2

type route struct {
	prefix netip.Prefix
	hop    uint16
}

// A layout is one family's map, sized but not yet made.
type layout struct {
	spec  *ebpf.MapSpec
	bytes int64
	fill  func(*ebpf.Map) error

	constants map[string]uint32 // that its lookup needs, by their names in lpm.h
}

// A planner lays out routes of one family, sorted so that each comes before those that it covers.
type planner func([]route) (layout, error)

var planners = map[Algorithm]planner{Dir248: planStrides, BinarySearch: planRanges, Trie: planTrie}

// A Table is the routes of both families in the kernel's memory.
type Table struct {
	maps      map[string]*ebpf.Map // by their names in lpm.h
	constants map[string]uint32
	bytes     int64
}

// DefaultCap returns 1 GiB, or half of this machine's memory if that is less.
func DefaultCap() int64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 1 << 30
	}
	return min(1<<30, int64(info.Totalram)*int64(info.Unit)/2)
}

// Build makes a table of distinct prefixes, each with its next hop, in any order.
// If that would take more than maxBytes, or more than the algorithm can index, it
// takes no memory from the kernel and returns an error that is errors.ErrUnsupported.
func Build(algorithm Algorithm, routes iter.Seq2[netip.Prefix, uint16], maxBytes int64) (*Table, error) {
	layouts, err := plan(algorithm, routes)
	if err != nil {
		return nil, err
	}
	t := &Table{maps: map[string]*ebpf.Map{}, constants: map[string]uint32{}}
	for _, l := range layouts {
		t.bytes += l.bytes
	}
	if t.bytes > maxBytes {
		return nil, errs.Unsupportedf("%s would take %s for this table, and the cap is %s", algorithm, mib(t.bytes), mib(maxBytes))
	}
	// Only kernels before 5.11 need this; there making the map tells if it failed.
	_ = rlimit.RemoveMemlock()

	for _, l := range layouts {
		err := t.add(l)
		if errors.Is(err, unix.ENOMEM) {
			err = errs.Unsupportedf("%s would take %s for this table, which the kernel cannot allocate", algorithm, mib(t.bytes))
		}
		if err != nil {
			return nil, errors.Join(err, t.Close())
		}
	}
	return t, nil
}

func (t *Table) add(l layout) error {
	m, err := ebpf.NewMap(l.spec)
	if err != nil {
		return fmt.Errorf("making %s: %w", l.spec.Name, err)
	}
	t.maps[l.spec.Name] = m
	maps.Copy(t.constants, l.constants)
	if err := l.fill(m); err != nil {
		return fmt.Errorf("filling %s: %w", l.spec.Name, err)
	}
	return nil
}

// plan returns a layout for each family that has routes.
func plan(algorithm Algorithm, routes iter.Seq2[netip.Prefix, uint16]) ([]layout, error) {
	planFamily, ok := planners[algorithm]
	if !ok {
		return nil, fmt.Errorf("no lookup algorithm is called %q", algorithm)
	}
	var ipv4, ipv6 []route
	for prefix, hop := range routes {
		switch {
		case !prefix.IsValid() || hop > MaxHop:
			return nil, fmt.Errorf("cannot store %s with next hop %d", prefix, hop)
		case prefix.Addr().Is4():
			ipv4 = append(ipv4, route{prefix.Masked(), hop})
		default:
			ipv6 = append(ipv6, route{prefix.Masked(), hop})
		}
	}
	var layouts []layout
	for _, family := range [][]route{ipv4, ipv6} {
		if len(family) == 0 {
			continue
		}
		slices.SortFunc(family, func(a, b route) int { return a.compare(b.prefix) })
		for i, r := range family[1:] {
			if r.prefix == family[i].prefix {
				return nil, fmt.Errorf("%s is in the table twice", r.prefix)
			}
		}
		l, err := planFamily(family)
		if err != nil {
			return nil, err
		}
		layouts = append(layouts, l)
	}
	return layouts, nil
}

// compare is Prefix.Compare without the cost of masking again.
func (r route) compare(p netip.Prefix) int {
	if c := r.prefix.Addr().Compare(p.Addr()); c != 0 {
		return c
	}
	return r.prefix.Bits() - p.Bits()
}

// Bytes returns the kernel memory that the table takes.
func (t *Table) Bytes() int64 { return t.bytes }

// Load is spec.LoadAndAssign for programs that include lpm.h, with this table
// behind their lookups. They keep its memory for as long as they are loaded.
func (t *Table) Load(spec *ebpf.CollectionSpec, to any) error {
	spec = spec.Copy()
	for name, m := range t.maps {
		if spec.Maps[name] == nil {
			return fmt.Errorf("the program has no map %s: it must include lpm.h", name)
		}
		spec.Maps[name].MaxEntries = m.MaxEntries()
	}
	for name, value := range t.constants {
		if err := spec.Variables[name].Set(value); err != nil {
			return err
		}
	}
	return spec.LoadAndAssign(to, &ebpf.CollectionOptions{MapReplacements: t.maps})
}

// Close gives up the table's own hold on its memory.
func (t *Table) Close() (err error) {
	for _, m := range t.maps {
		err = errors.Join(err, m.Close())
	}
	return err
}

// nameOf returns the name in lpm.h of the family's map or constant of that kind.
func nameOf(routes []route, kind string) string {
	if routes[0].prefix.Addr().Is4() {
		return "lpm_ipv4_" + kind
	}
	return "lpm_ipv6_" + kind
}

func mib(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

// cellSize is that of union lpm_cell.
const cellSize = 16

// arrayLayout is an array map of at least size bytes, which write fills in place.
// They start as zeros.
func arrayLayout(routes []route, size int, write func(memory []byte)) layout {
	cells := (size + cellSize - 1) / cellSize
	return layout{
		spec: &ebpf.MapSpec{
			Name: nameOf(routes, "array"), Type: ebpf.Array, Flags: unix.BPF_F_MMAPABLE,
			KeySize: 4, ValueSize: cellSize, MaxEntries: uint32(cells),
		},
		bytes: int64(cells) * cellSize,
		fill: func(m *ebpf.Map) error {
			memory, err := unix.Mmap(m.FD(), 0, cells*cellSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
			if err != nil {
				return err
			}
			write(memory)
			return unix.Munmap(memory)
		},
	}
}

// view returns memory as numbers in this machine's byte order, which is the BPF program's.
func view[N uint16 | uint32 | uint64](memory []byte) []N {
	return unsafe.Slice((*N)(unsafe.Pointer(&memory[0])), len(memory)/int(unsafe.Sizeof(N(0))))
}
