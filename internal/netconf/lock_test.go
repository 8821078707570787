package netconf

import (
	"errors"
	"testing"
)

func TestAnyLockedPortIsNoticed(t *testing.T) {
	t.Setenv("FWDBENCH_STATE", t.TempDir())
	lock, err := LockPorts("p0")
	if err != nil {
		t.Fatal(err)
	}
	if err := CheckNoPortLocked(); !errors.Is(err, ErrPortInUse) {
		t.Errorf("while it is locked: %v", err)
	}
	lock.Close()
	if err := CheckNoPortLocked(); err != nil {
		t.Errorf("once it is free: %v", err)
	}
}
