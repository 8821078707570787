package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/internal/errs"
)

// connect returns a client of a server that has no handler yet, and the server's end of the stream.
func connect(t *testing.T, output func() string) (*Client, *Server, net.Conn) {
	ours, theirs := net.Pipe()
	server := new(Server)
	go server.Serve(theirs)
	c := NewClient(ours, output)
	t.Cleanup(func() { c.Close() })
	return c, server, theirs
}

func TestErrorsCrossTheStreamAsWhatTheyAre(t *testing.T) {
	c, server, _ := connect(t, nil)
	for _, sent := range []error{
		errors.New("plain"),
		fmt.Errorf("wrapped: %w", errs.Unsupported("no such driver")),
		errs.Inputf("no such port"),
		errs.Input(errs.Unsupported("both")),
	} {
		Claim.Handle(server, func(ports []string) (int, error) { return len(ports), sent })
		n, got := Claim.Call(t.Context(), c, []string{"p0", "p1"})
		if n != 2 || got == nil || got.Error() != sent.Error() {
			t.Fatalf("got %d, %v, want 2, %v", n, got, sent)
		}
		for _, kind := range []error{errors.ErrUnsupported, errs.ErrInput} {
			if errors.Is(got, kind) != errors.Is(sent, kind) {
				t.Errorf("%v: that it is %q changed on the way", sent, kind)
			}
		}
	}
}

func TestLostAgentIsQuotedInEveryLaterCall(t *testing.T) {
	c, server, stream := connect(t, func() string { return "Kernel panic\n" })
	Clear.Handle(server, func(None) error { return stream.Close() })
	first, later := Clear.Call(t.Context(), c, None{}), Activate.Call(t.Context(), c, "kernel")
	if first == nil || !strings.HasSuffix(first.Error(), "it last printed:\nKernel panic") || !errors.Is(later, first) {
		t.Errorf("got %v, then %v", first, later)
	}
}

func TestNoCallFollowsOneThatWasGivenUp(t *testing.T) {
	c, server, _ := connect(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	Clear.Handle(server, func(None) error {
		cancel()
		<-t.Context().Done()
		return nil
	})
	Activate.Handle(server, func(string) error { return nil })
	if first, later := Clear.Call(ctx, c, None{}), Activate.Call(t.Context(), c, ""); !errors.Is(first, context.Canceled) || later == nil {
		t.Errorf("got %v, then %v", first, later)
	}
}

func TestChildIsReachedThroughItsParentAndDiesAlone(t *testing.T) {
	const pid = 7
	c, parent, _ := connect(t, nil)
	toChild, child, childStream := connect(t, nil)
	parent.children.Store(pid, &Process{Client: toChild})
	Activate.Handle(parent, func(string) error { return nil })
	Activate.Handle(child, func(path string) error { return errs.Unsupported(path) })

	if err := Activate.Call(t.Context(), c.toChild(pid), "flower"); !errors.Is(err, errs.Unsupported("flower")) {
		t.Errorf("the child answered %v", err)
	}
	childStream.Close()
	for _, gone := range []int{pid, pid + 1} {
		if err := Activate.Call(t.Context(), c.toChild(gone), ""); err == nil || !strings.Contains(err.Error(), "did not answer") {
			t.Errorf("child %d: got %v", gone, err)
		}
	}
	if err := Activate.Call(t.Context(), c, ""); err != nil {
		t.Errorf("the parent answered %v", err)
	}
}
