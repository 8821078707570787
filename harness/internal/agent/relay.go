package agent

import (
	"context"
	"fmt"
	"sync"
)

// Spawn starts a Child on the agent's machine, and talks to it through the
// agent. It ends when that agent does, before the agent undoes its own changes.
func (c *Client) Spawn(ctx context.Context) (child *Client, pid int, err error) {
	if pid, err = call[int](ctx, c, "Spawn", None{}); err != nil {
		return nil, 0, err
	}
	return NewClient(&relay{parent: c, pid: pid}, c.lastWord), pid, nil
}

func (s *service) Spawn(_ None, pid *int) error {
	return s.do(func() error {
		child, err := StartChild()
		if err == nil {
			s.children.Store(child.PID, child)
			*pid = child.PID
		}
		return err
	})
}

// children maps PIDs to the agent's children. Relaying takes no turn with other calls.
type children struct{ sync.Map }

func (c *children) find(pid int) (*Child, error) {
	child, ok := c.Load(pid)
	if !ok {
		return nil, fmt.Errorf("agent %d has been closed", pid)
	}
	return child.(*Child), nil
}

func (c *children) close(pid int) {
	if child, ok := c.LoadAndDelete(pid); ok {
		child.(*Child).Close()
	}
}

func (c *children) closeAll() {
	for pid := range c.Range {
		c.close(pid.(int))
	}
}

// A relay is the stream to a child, made of calls to its parent.
type relay struct {
	parent *Client
	pid    int
	unread []byte
}

// A Chunk is a piece of a child's stream.
type Chunk struct {
	PID  int
	Data []byte
}

func (r *relay) Write(b []byte) (int, error) {
	if err := r.parent.rpc.Call(serviceName+".WriteChild", Chunk{r.pid, b}, &None{}); err != nil {
		return 0, r.broken(err)
	}
	return len(b), nil
}

func (s *service) WriteChild(c Chunk, _ *None) error {
	child, err := s.children.find(c.PID)
	if err == nil {
		_, err = child.Write(c.Data)
	}
	return err
}

func (r *relay) Read(b []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.parent.rpc.Call(serviceName+".ReadChild", r.pid, &r.unread); err != nil {
			return 0, r.broken(err)
		}
	}
	n := copy(b, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (s *service) ReadChild(pid int, data *[]byte) error {
	child, err := s.children.find(pid)
	if err != nil {
		return err
	}
	buf := make([]byte, 64<<10)
	n, err := child.Read(buf)
	*data = buf[:n]
	return err
}

// Close kills the child.
func (r *relay) Close() error { return order(context.Background(), r.parent, "CloseChild", r.pid) }

func (s *service) CloseChild(pid int, _ *None) error {
	s.children.close(pid)
	return nil
}

// broken keeps only the text, or the parent's refusal would pass for the child's.
func (r *relay) broken(err error) error {
	return fmt.Errorf("relaying to process %d: %s", r.pid, err.Error())
}
