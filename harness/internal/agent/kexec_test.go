package agent

import "testing"

func TestOnlyAnotherMachineOverSSHMayKexec(t *testing.T) {
	for _, c := range []struct {
		name              string
		overSSH           bool
		controller, agent string
		want              bool
	}{
		{"another host", true, "a", "b", true},
		{"ssh to this machine", true, "a", "a", false},
		{"a child on this machine", false, "a", "a", false},
		{"a guest's init", false, "a", "b", false},
		{"a request without an ID", true, "", "b", false},
		{"a host without an ID", true, "a", "", false},
	} {
		if err := mayKexec(c.overSSH, c.controller, c.agent); (err == nil) != c.want {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}
