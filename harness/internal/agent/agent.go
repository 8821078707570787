// Package agent is the part of fwdbench that runs on a tester or a router.
//
// It is the same binary under another name. A bed starts it and hands back a
// byte stream; it listens on no socket, works on whatever namespace it was
// started in, and undoes its changes when the stream closes.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/fwdbench/fwdbench/internal/guest"
)

// Name is the argv[0] that makes the binary an agent.
const Name = "fwdbench-agent"

// Main serves and exits if this process was started as an agent.
// Otherwise it returns at once.
func Main() {
	if filepath.Base(os.Args[0]) != Name {
		return
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, Name+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run() error {
	// An answer to a controller that has died must not kill us before we undo.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	if overSSH() {
		return serveOverSSH(ctx)
	}
	if os.Getpid() != 1 {
		return serve(ctx, os.Stdin, os.Stdout)
	}
	stream, err := guest.Init()
	if err != nil {
		return err
	}
	return serve(ctx, stream, stream)
}

// serve answers requests until they end or ctx does, then puts the machine back.
func serve(ctx context.Context, requests io.Reader, answers io.Writer) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()

	s := &service{ctx: ctx}
	server := rpc.NewServer()
	if err := server.RegisterName(serviceName, s); err != nil {
		return err
	}
	go server.ServeConn(stream{requests, answers, hangUp})
	<-ctx.Done()
	return errors.Join(s.undo(), s.leave())
}

// stream tells of the end of the requests at once. The RPC server itself would
// first wait for the call in progress, which may be a long one.
type stream struct {
	requests io.Reader
	io.Writer
	hangUp func()
}

func (s stream) Read(b []byte) (int, error) {
	n, err := s.requests.Read(b)
	if err != nil {
		s.hangUp()
	}
	return n, err
}

func (s stream) Close() error {
	s.hangUp()
	return nil
}
