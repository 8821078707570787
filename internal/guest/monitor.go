package guest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/rpc"
)

// Monitor runs a QMP command. Args and reply are JSON objects and may be nil.
// A guest cannot be paused: "stop" ends it.
func (vm *VM) Monitor(ctx context.Context, command string, args, reply any) (err error) {
	var result json.RawMessage
	select {
	case <-ctx.Done():
		err = ctx.Err()
	case call := <-vm.monitor.Go(command, args, &result, nil).Done:
		if err = call.Error; errors.Is(err, rpc.ErrShutdown) {
			err = errQEMUEnded
		} else if err == nil && reply != nil {
			err = json.Unmarshal(result, reply)
		}
	}
	if err != nil {
		return fmt.Errorf("QMP %s: %w", command, err)
	}
	return nil
}

var errQEMUEnded = errors.New("QEMU has ended")

// qmpCodec carries net/rpc's calls as QMP. The client of go-qemu needs an address
// to dial, which this socket lacks, and stops at a reply of 64 KiB, which the
// flows of a few hundred routes exceed.
type qmpCodec struct {
	net.Conn
	decoder *json.Decoder
	result  json.RawMessage // of the latest response
	onStop  func()          // called when QEMU halts the guest's CPU
}

func newMonitor(conn net.Conn, onStop func()) *rpc.Client {
	client := rpc.NewClientWithCodec(&qmpCodec{Conn: conn, decoder: json.NewDecoder(conn), onStop: onStop})
	// QEMU takes no other command before this one. A dead QEMU shows at the next.
	client.Go("qmp_capabilities", nil, nil, nil)
	return client
}

func (c *qmpCodec) WriteRequest(r *rpc.Request, args any) error {
	return json.NewEncoder(c).Encode(struct {
		ID        uint64 `json:"id"`
		Execute   string `json:"execute"`
		Arguments any    `json:"arguments,omitempty"`
	}{r.Seq, r.ServiceMethod, args})
}

func (c *qmpCodec) ReadResponseHeader(r *rpc.Response) error {
	for {
		var message struct {
			ID     *uint64 // the greeting and events have none
			Event  string
			Return json.RawMessage
			Error  struct{ Desc string }
		}
		switch {
		case c.decoder.Decode(&message) != nil:
			return errQEMUEnded
		case message.Event == "STOP":
			c.onStop()
		case message.ID != nil:
			r.Seq, r.Error, c.result = *message.ID, message.Error.Desc, message.Return
			return nil
		}
	}
}

func (c *qmpCodec) ReadResponseBody(body any) error {
	if result, ok := body.(*json.RawMessage); ok {
		*result = c.result
	}
	return nil
}
