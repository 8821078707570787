package kmod

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/features"
	"github.com/cilium/ebpf/rlimit"
	"golang.org/x/sys/unix"

	"github.com/fwdbench/fwdbench/internal/errs"
	"github.com/fwdbench/fwdbench/internal/lpm"
	"github.com/fwdbench/fwdbench/kmod/internal/bpftimer"
)

// fib is the kernel's own table, which only the common entry reaches.
const fib lpm.Algorithm = "fib"

// algorithms are in the order of the program's enum algorithm.
var algorithms = []lpm.Algorithm{lpm.Dir248, lpm.BinarySearch, lpm.Trie, fib}

// A TableSpec describes a lookup table of one family.
type TableSpec struct {
	// Algorithm is "dir-24-8", "bsearch" or "lpm-trie". [OpenCommon] also takes
	// "fib", the kernel's own table, which needs no Routes.
	Algorithm string
	IPv6      bool
	// Routes are distinct prefixes of that family, each with a next hop below 32,767.
	Routes iter.Seq2[netip.Prefix, uint16]
	// MaxBytes caps its kernel memory. Zero means 1 GiB, or half of the
	// machine's memory if that is less.
	MaxBytes int64
}

// A Table holds routes in BPF maps, apart from the kernel's own, and is a Timer
// of lookups in them. Its method is [BPF] or [Common].
type Table struct {
	Timer
	// BuildTime is how long it took to lay the routes out and fill the maps.
	BuildTime time.Duration
	// Bytes is the kernel memory of the maps.
	Bytes int64
}

// OpenTable builds a table whose bare search is timed. If that would pass its cap,
// or BPF cannot be used, the error wraps [ErrNotSupported].
func OpenTable(spec TableSpec) (*Table, error) { return openTable(spec, nil) }

// openTable puts the table behind the common entry if there is an ingress port.
func openTable(spec TableSpec, ingress *net.Interface) (*Table, error) {
	algorithm := lpm.Algorithm(spec.Algorithm)
	if !slices.Contains(algorithms, algorithm) {
		return nil, fmt.Errorf("no lookup algorithm is called %q", spec.Algorithm)
	}
	if spec.MaxBytes == 0 {
		spec.MaxBytes = lpm.DefaultCap()
	}
	_ = rlimit.RemoveMemlock() // as in OpenBPF

	start := time.Now()
	maps, err := new(lpm.Table), error(nil)
	if algorithm != fib || ingress == nil {
		maps, err = lpm.Build(algorithm, spec.Routes, spec.MaxBytes)
	}
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
		return nil, explainBPF(err)
	} else if err != nil {
		return nil, err
	}
	t := &Table{Timer: Timer{method: BPF}, BuildTime: time.Since(start), Bytes: maps.Bytes()}
	if ingress != nil {
		t.method = Common
	}

	e := &tableEngine{maps: maps, algorithm: algorithm, ipv6: spec.IPv6, ingress: ingress, ownsMaps: true}
	if err := e.load(); err != nil {
		return nil, errors.Join(explainBPF(err), e.close())
	}
	t.engine = e
	return t, nil
}

// NextHops looks each address up by the code that Time times. A miss is -1.
// For "fib" the next hop is the index of the egress port.
func (t *Table) NextHops(ctx context.Context, addrs []netip.Addr) ([]int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e, open := t.engine.(*tableEngine)
	if !open {
		return nil, os.ErrClosed
	}
	hops := make([]int, 0, len(addrs))
	for batch := range slices.Chunk(addrs, maxBatch) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		keys := make([]key, len(batch))
		for i, addr := range batch {
			if addr.Is6() != e.ipv6 {
				return nil, errOtherFamily
			}
			keys[i] = keyOf(addr)
		}
		if err := e.runBatch(keys); err != nil {
			return nil, err
		}
		for _, hop := range e.batch.hops[:len(batch)] {
			hops = append(hops, int(hop))
		}
	}
	return hops, nil
}

var errOtherFamily = errors.New("the table is of the other family")

// tableBatch is the program's struct batch.
type tableBatch struct {
	nanos     int64
	count     uint64
	dependent uint64
	zero      uint64 // what is kept of an answer in the next destination
	keys      [maxBatch]key
	hops      [maxBatch]int32
}

// tableEngine runs the program once for each batch.
type tableEngine struct {
	maps      *lpm.Table
	ownsMaps  bool
	algorithm lpm.Algorithm
	ipv6      bool
	ingress   *net.Interface // of the common entry; nil for a bare search

	objects bpftimer.TableObjects
	mapping []byte
	batch   *tableBatch // in the mapping
	frame   [64]byte    // BPF_PROG_RUN wants one; the program never reads it
}

func (e *tableEngine) load() error {
	spec, err := bpftimer.LoadTable()
	if err != nil {
		return err
	}
	err = spec.Variables["algorithm"].Set(uint32(slices.Index(algorithms, e.algorithm)))
	if e.ipv6 {
		err = errors.Join(err, spec.Variables["ipv6"].Set(uint32(1)))
	}
	if e.ingress != nil {
		err = errors.Join(err, spec.Variables["ingress"].Set(uint32(e.ingress.Index)))
	}
	if err != nil {
		return err
	}
	if err := e.maps.Load(spec, &e.objects); err != nil {
		return err
	}
	e.mapping, err = unix.Mmap(e.objects.Batch.FD(), 0, int(unsafe.Sizeof(*e.batch)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	e.batch = (*tableBatch)(unsafe.Pointer(unsafe.SliceData(e.mapping)))
	return os.NewSyscallError("mmap", err)
}

func (e *tableEngine) run(j job, keys []key, nanos []int64) (hits int, err error) {
	if (j.function == lookupIPv6) != e.ipv6 {
		return 0, errOtherFamily
	}
	if e.batch.dependent = 0; j.dependent {
		e.batch.dependent = 1
	}
	batch := len(keys) / len(nanos)
	for i := range nanos {
		if err := e.runBatch(keys[i*batch:][:batch]); err != nil {
			return 0, err
		}
		nanos[i] = e.batch.nanos
		for _, hop := range e.batch.hops[:batch] {
			if hop >= 0 {
				hits++
			}
		}
	}
	return hits, nil
}

func (e *tableEngine) runBatch(keys []key) error {
	e.batch.count = uint64(copy(e.batch.keys[:], keys))
	_, err := e.objects.TimeBatch.Run(&ebpf.RunOptions{Data: e.frame[:]})
	if err != nil || e.ingress == nil || len(keys) == 0 {
		return err
	}
	return e.checkEntry()
}

func (e *tableEngine) another() (engine, error) {
	other := &tableEngine{maps: e.maps, algorithm: e.algorithm, ipv6: e.ipv6, ingress: e.ingress}
	if err := other.load(); err != nil {
		return nil, errors.Join(err, other.close())
	}
	return other, nil
}

func (e *tableEngine) close() error {
	err := e.objects.Close()
	if e.mapping != nil {
		err = errors.Join(err, unix.Munmap(e.mapping))
	}
	if e.ownsMaps {
		err = errors.Join(err, e.maps.Close())
	}
	return err
}

const errNoCommonEntry = errs.Unsupported("this kernel's bpf_fib_lookup cannot be stopped before and after its table lookup, as that of Linux 6.5 can")

// OpenCommon is [OpenTable] with every algorithm behind the same entry: one loop
// calls bpf_fib_lookup, as for a frame that came in on the port named ingress. The
// helper checks the port and sets up the flow. Then the algorithm finds the route
// and a port's MTU is checked. No neighbour is looked up.
//
// Forwarding must be on for that port. Where [HaveCommon] fails, so does timing.
func OpenCommon(ingress string, spec TableSpec) (*Table, error) {
	port, err := net.InterfaceByName(ingress)
	if err != nil {
		return nil, fmt.Errorf("ingress port %q: %w", ingress, err)
	}
	return openTable(spec, port)
}

// HaveCommon returns an error that wraps [ErrNotSupported] if the kernel lacks
// what [OpenCommon] needs.
func HaveCommon(ctx context.Context) error {
	if errors.Is(features.HaveProgramHelper(ebpf.SchedCLS, asm.FnCheckMtu), ebpf.ErrNotSupported) {
		return errNoCommonEntry
	}
	table, err := OpenCommon("lo", TableSpec{Algorithm: string(lpm.Trie), Routes: maps.All(map[netip.Prefix]uint16{})})
	if err != nil {
		return err
	}
	// The helper tests its flags first, so it matters not whether the port forwards.
	if _, err = table.NextHops(ctx, []netip.Addr{netip.IPv4Unspecified()}); !errors.Is(err, errNoCommonEntry) {
		err = ctx.Err()
	}
	return errors.Join(err, table.Close())
}

// checkEntry fails unless the helper's latest call went as far as it was meant to.
func (e *tableEngine) checkEntry() error {
	var verdict int32
	if err := e.objects.Verdict.Get(&verdict); err != nil {
		return err
	}
	if verdict == -int32(unix.EINVAL) { // an unknown flag
		return errNoCommonEntry
	}
	err := checkVerdict(verdict, e.ingress)
	if err == nil && e.algorithm != fib && verdict != unix.BPF_FIB_LKUP_RET_NOT_FWDED {
		// Without CONFIG_IP_MULTIPLE_TABLES every ID names the main table.
		return errs.Unsupported("bpf_fib_lookup found a route in a table that should not exist; the kernel needs policy routing")
	}
	return err
}
