package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fwdbench/fwdbench/internal/errs"
)

// patience is how long an agent may take over a call that has no deadline of
// its own. A hung guest must not hang the run.
const patience = 15 * time.Minute

// A Client talks to one agent.
type Client struct {
	rpc      *rpc.Client
	lastWord func() string
	lost     atomic.Pointer[error] // why no further call can be made
}

// NewClient takes over the stream. Should the agent go away, lastWord is asked
// for what it printed.
func NewClient(stream io.ReadWriteCloser, lastWord func() string) *Client {
	return &Client{rpc: rpc.NewClient(stream), lastWord: lastWord}
}

// Close closes the stream, upon which the agent undoes its changes and exits.
func (c *Client) Close() error { return c.rpc.Close() }

func call[Answer any](ctx context.Context, c *Client, method string, request any) (Answer, error) {
	var none Answer
	if lost := c.lost.Load(); lost != nil {
		return none, *lost
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}

	// Even the sending blocks if the agent has stopped reading.
	answer, done := new(Answer), make(chan error, 1)
	go func() { done <- c.rpc.Call(serviceName+"."+method, request, answer) }()

	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	var refusal rpc.ServerError
	switch {
	case err == nil:
		return *answer, nil
	case !errors.As(err, &refusal):
		err = fmt.Errorf("the agent did not answer: %w", err)
		if word := strings.TrimSpace(c.lastWord()); word != "" && !strings.Contains(err.Error(), word) {
			err = fmt.Errorf("%w; it last printed:\n%s", err, word)
		}
		c.lost.Store(&err)
		return none, err
	}
	if why, ok := strings.CutPrefix(string(refusal), unsupportedMark); ok {
		return none, unsupportedError(why)
	}
	return none, refusal
}

// order makes a call that has no answer but its error.
func order(ctx context.Context, c *Client, method string, request any) error {
	_, err := call[None](ctx, c, method, request)
	return err
}

type unsupportedError = errs.Unsupported
