package lpm

import (
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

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
