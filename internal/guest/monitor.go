package guest

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"
)

// monitor is a QMP client. The libraries for QMP want an address to dial, and
// this socket has none.
type monitor struct {
	conn   net.Conn
	onStop func()        // called when QEMU halts the guest's CPU
	gone   chan struct{} // closed when no more responses will come

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan<- qmpResponse
}

type qmpRequest struct {
	ID        int    `json:"id"`
	Execute   string `json:"execute"`
	Arguments any    `json:"arguments,omitempty"`
}

type qmpResponse struct {
	ID     int             `json:"id"`
	Event  string          `json:"event"`
	Return json.RawMessage `json:"return"`
	Error  *struct {
		Desc string `json:"desc"`
	} `json:"error"`
}

func newMonitor(conn net.Conn, onStop func()) *monitor {
	m := &monitor{conn: conn, onStop: onStop, gone: make(chan struct{}), waiting: make(map[int]chan<- qmpResponse)}
	// QEMU takes no other command before this one. A dead QEMU shows at the next.
	_, _ = m.send("qmp_capabilities", nil)
	go m.receive()
	return m
}

func (m *monitor) execute(ctx context.Context, command string, args, reply any) error {
	answer, err := m.send(command, args)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-m.gone:
		return errors.New("QEMU has ended")
	case response := <-answer:
		if response.Error != nil {
			return errors.New(response.Error.Desc)
		}
		if reply == nil {
			return nil
		}
		return json.Unmarshal(response.Return, reply)
	}
}

func (m *monitor) send(command string, args any) (<-chan qmpResponse, error) {
	answer := make(chan qmpResponse, 1)
	m.mu.Lock()
	m.lastID++
	request := qmpRequest{ID: m.lastID, Execute: command, Arguments: args}
	m.waiting[request.ID] = answer
	m.mu.Unlock()
	return answer, json.NewEncoder(m.conn).Encode(request)
}

// receive hands out responses. QEMU's greeting and its events have no ID.
func (m *monitor) receive() {
	defer close(m.gone)
	for decoder := json.NewDecoder(m.conn); ; {
		var response qmpResponse
		if decoder.Decode(&response) != nil {
			return
		}
		if response.Event == "STOP" {
			m.onStop()
		}
		m.mu.Lock()
		if answer, ok := m.waiting[response.ID]; ok {
			answer <- response
			delete(m.waiting, response.ID)
		}
		m.mu.Unlock()
	}
}

func (m *monitor) close() { m.conn.Close() }
