package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// AddNetdevsim makes a simulated switch and names its two ports. It is for a
// guest that ends with its agent, and is not undone.
func (c *Client) AddNetdevsim(ctx context.Context) ([2]string, error) {
	return call[[2]string](ctx, c, "AddNetdevsim", None{})
}

func (s *service) AddNetdevsim(_ None, names *[2]string) error {
	return s.do(func() error {
		err := os.WriteFile("/sys/bus/netdevsim/new_device", []byte("1 2"), 0)
		if errors.Is(err, fs.ErrNotExist) {
			return unsupportedError("the guest's kernel has no netdevsim")
		} else if err != nil {
			return err
		}
		ports, err := os.ReadDir("/sys/bus/netdevsim/devices/netdevsim1/net")
		if err != nil || len(ports) != 2 {
			return errors.Join(err, fmt.Errorf("netdevsim made %d ports of 2", len(ports)))
		}
		*names = [2]string{ports[0].Name(), ports[1].Name()}
		return nil
	})
}
