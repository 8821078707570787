// Package fibbpf holds the BPF program that times bpf_fib_lookup.
package fibbpf

// Debian keeps <asm/types.h> in a directory named for the machine.
//go:generate go tool bpf2go -target bpfel Lookup lookup.bpf.c -- -Wall -Werror -I/usr/include/x86_64-linux-gnu -I/usr/include/aarch64-linux-gnu
