package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestMonitor(t *testing.T) {
	conn, qemu, err := socketPair()
	must(t, err)
	large := strings.Repeat("x", 1<<20)
	go func() {
		defer qemu.Close()
		fmt.Fprintln(qemu, `{"QMP": {"capabilities": []}}`)
		for requests := json.NewDecoder(qemu); ; {
			var r struct {
				ID        int
				Execute   string
				Arguments struct{ Name string }
			}
			if requests.Decode(&r) != nil || r.Execute == "quit" {
				return
			}
			switch r.Execute {
			case "refuse":
				fmt.Fprintf(qemu, `{"id": %d, "error": {"desc": "%s not found"}}`, r.ID, r.Arguments.Name)
			case "stop":
				fmt.Fprintf(qemu, `{"event": "STOP"} {"id": %d, "return": {}}`, r.ID)
			default:
				fmt.Fprintf(qemu, `{"event": "RESUME"} {"id": %d, "return": "%s"}`, r.ID, r.Execute+large)
			}
		}
	}()
	stopped := false
	vm := &VM{monitor: newMonitor(conn, func() { stopped = true })}
	defer vm.monitor.Close()

	var reply string
	if err := vm.Monitor(t.Context(), "query", nil, &reply); err != nil || reply != "query"+large || stopped {
		t.Errorf("got %.20q of %d bytes, %v; stopped is %t", reply, len(reply), err, stopped)
	}
	if err := vm.Monitor(t.Context(), "refuse", map[string]string{"name": "sw2"}, nil); fmt.Sprint(err) != "QMP refuse: sw2 not found" {
		t.Errorf("got %v, want the refusal", err)
	}
	if err := vm.Monitor(t.Context(), "stop", nil, nil); err != nil || !stopped {
		t.Errorf("after a STOP event: %v; stopped is %t", err, stopped)
	}
	for _, command := range []string{"quit", "query"} {
		if err := vm.Monitor(t.Context(), command, nil, nil); !errors.Is(err, errQEMUEnded) {
			t.Errorf("%s: got %v, want QEMU's end", command, err)
		}
	}
}
