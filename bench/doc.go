// Package bench holds the benchmarks that "make bench" runs. Each one takes turns
// with a peer in private namespaces, reports the ratio, and fails if it misses its
// target. They need root and an otherwise idle machine.
package bench
