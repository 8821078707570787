package host

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/harness/internal/mitigation"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/internal/guest"
	"github.com/fwdbench/fwdbench/internal/guest/guesttest"
	"github.com/fwdbench/fwdbench/internal/netconf"
	"github.com/fwdbench/fwdbench/internal/testenv"
	"github.com/fwdbench/fwdbench/profiles"
)

// guestInit is the name under which the test binary is a guest's PID 1.
const guestInit = "tuning-init"

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != guestInit {
		m.Run()
		return
	}
	stream, err := guest.Init()
	if err != nil {
		panic(err)
	}
	var r guestReport
	if err := r.fill(); err != nil {
		panic(err)
	}
	if err := json.NewEncoder(stream).Encode(r); err != nil {
		panic(err)
	}
	time.Sleep(time.Hour) // the test ends the guest
}

// A guestReport shows a netdevsim port, which has the settings that a veth
// lacks, and a rocker port, which has interrupts.
type guestReport struct {
	Machine               result.Machine
	Before, Tuned, Undone result.Port
	Rocker                result.Port
	PinToAbsentCPU        string
}

func (r *guestReport) fill() error {
	const rocker, simulated = "eth0", "eth1"
	var editor netconf.Editor
	describe := func(name string, port *result.Port) (err error) {
		*port, err = DescribePort(name)
		return err
	}
	err := errors.Join(
		os.WriteFile("/sys/bus/netdevsim/new_device", []byte("1 1 4"), 0),
		describe(simulated, &r.Before),
		Tune(&editor, []string{simulated}, profiles.Tuning{Queues: 2, RXUsecs: new(7), TXUsecs: new(9), PauseFrames: new(true)}),
		describe(simulated, &r.Tuned),
		describe(rocker, &r.Rocker),
	)
	if err != nil {
		return err
	}
	if err := PinIRQs(&editor, []result.Port{r.Rocker}, []int{0}); err != nil {
		return err
	}
	if err := PinIRQs(&editor, []result.Port{r.Rocker}, []int{5}); err != nil {
		r.PinToAbsentCPU = err.Error()
	}
	r.Machine, err = Describe()
	return errors.Join(err, editor.Undo(), describe(simulated, &r.Undone))
}

func TestInAGuest(t *testing.T) {
	img := guesttest.Prepare(t, "6.12")
	honoured := map[string]bool{
		"spectre_v2=off": true, "nopti": true, "spec_rstack_overflow=off": true,
		"mitigations=auto,no_user_kernel": false, "retbleed=maybe": false, "noibrs": false,
	}
	testenv.Isolate(t, func(t *testing.T) {
		m := guest.Machine{Image: img, Init: "/proc/self/exe", InitName: guestInit, Taps: []string{"t0"}, Modules: []string{"netdevsim"}}
		for setting := range honoured {
			m.Cmdline += " " + setting
		}
		vm, err := guest.Boot(t.Context(), m, func(cmd *exec.Cmd) (func() error, error) { return cmd.Wait, cmd.Start() })
		if err != nil {
			t.Fatal(err)
		}
		defer vm.Close()
		var r guestReport
		if err := json.NewDecoder(vm.Stream()).Decode(&r); err != nil {
			t.Fatalf("%v\n%s", err, vm.Console())
		}

		want := r.Before
		want.RXQueues, want.TXQueues = 2, 2
		want.Coalescing, want.Pause = &result.Coalescing{RXUsecs: 7, TXUsecs: 9}, &result.Pause{RX: true, TX: true}
		if diff := cmp.Diff(want, r.Tuned) + cmp.Diff(r.Before, r.Undone); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		if len(r.Rocker.IRQs) == 0 || r.Rocker.IRQs[0].CPUs != "0" {
			t.Errorf("rocker's interrupts: %+v", r.Rocker.IRQs)
		}
		if !strings.HasPrefix(r.PinToAbsentCPU, "tuning.irq_cpus: pinning rocker") {
			t.Errorf("pinning to a CPU that is not there: %q", r.PinToAbsentCPU)
		}
		for setting, want := range honoured {
			if why := mitigation.Ignored(setting, r.Machine.Cmdline, r.Machine.Kernel, r.Machine.KernelLog); (why == "") != want {
				t.Errorf("%s: ignored because %q, by the log %q", setting, why, r.Machine.KernelLog)
			}
		}
	})
}
