package kmod

import "context"

// BuildAgainst is BuildModule for another kernel than the running one.
func BuildAgainst(ctx context.Context, headers, kernel, cache string) ([]byte, error) {
	return builder{headers: headers, kernel: kernel, cache: cache}.module(ctx)
}
