// Package interrupt ends the wait for work that cannot be cancelled, such as a read of stdin.
package interrupt

import "context"

// Wait returns what work does, or the context's error if that comes first. The
// work is then left running, so it must have nothing to undo.
func Wait[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, zero T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return zero, ctx.Err()
	case err := <-done:
		return value, err
	}
}
