package testbed

import (
	"errors"
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/profiles"
)

func TestWhoMayBeRebooted(t *testing.T) {
	off := profiles.Boot{Mitigations: "mitigations=off"}
	for _, c := range []struct {
		device profiles.Device
		allow  bool
		want   string
	}{
		{profiles.Device{Host: "zen4", Reboot: true}, true, ""},
		{profiles.Device{Host: "zen4", Reboot: true}, false, "--allow-reboot"},
		{profiles.Device{Host: "zen4"}, true, "reboot: false"},
		{profiles.Device{Reboot: true}, true, "never reboots the machine that it runs on"},
	} {
		r := newRebooter(c.device, c.allow, nil)
		if may := c.want == ""; may != (r.forbidden == "") || may != (len(r.changes(off)) > 0) || !strings.Contains(r.forbidden, c.want) {
			t.Errorf("%+v, allowed %v: forbidden %q, changes %q", c.device, c.allow, r.forbidden, r.changes(off))
		}
	}
}

func TestBootsThatCannotBeHad(t *testing.T) {
	external := profiles.Device{GatewayMAC: "02:00:00:00:00:01"}
	for _, c := range []struct {
		device profiles.Device
		boot   profiles.Boot
		want   string
	}{
		{profiles.Device{}, profiles.Boot{CPU: "EPYC-Milan"}, "cannot be given EPYC-Milan"},
		{profiles.Device{}, profiles.Boot{Kernel: "2.6"}, "this machine would have to be rebooted"},
		{external, profiles.Boot{Mitigations: "default"}, "external router"},
	} {
		err := newRebooter(c.device, true, nil).bring(t.Context(), c.boot)
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v", c.boot, err)
		}
	}
}
