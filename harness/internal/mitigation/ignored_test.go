package mitigation

import (
	"cmp"
	"slices"
	"strings"
	"testing"
)

func TestSetting(t *testing.T) {
	for cmdline, want := range map[string]string{
		"root=/dev/vda quiet\n":                      "default",
		"quiet mitigations=off\n":                    "mitigations=off",
		"nopti ro spec-rstack-overflow=off":          "nopti spec-rstack-overflow=off",
		"ro mymodule.mitigations=off -- retbleed=on": "default",
	} {
		if got := Setting(cmdline); got != want {
			t.Errorf("Setting(%q) = %q, want %q", cmdline, got, want)
		}
	}
}

func TestIgnored(t *testing.T) {
	const vector = "mitigations=auto,no_user_kernel"
	unknown := func(words string) string {
		return `Unknown kernel command line parameters "` + words + `", will be passed to user space.`
	}
	for _, c := range []struct {
		setting, cmdline, release, log string
		want                           string // a part of the reason
	}{
		{setting: "default", cmdline: "quiet"},
		{setting: "mitigations=off", log: unknown("BOOT_IMAGE=/vmlinuz")},
		{setting: "spec_rstack_overflow=off", cmdline: "spec-rstack-overflow=off"},
		{setting: "nopti mds=off", cmdline: "nopti -- mds=off", want: "mds=off is not on"},
		{setting: "mitigations=off", cmdline: "mitigations=off mitigations=auto", want: "overridden by mitigations=auto"},
		{setting: "mitigations=off", cmdline: "mitigations=auto mitigations=off"},
		{setting: vector, log: "Unsupported " + vector + ", system may still be vulnerable", want: "logged: Unsupported"},
		{setting: vector, release: "6.12.9", want: "came with 6.17"},
		{setting: vector, release: "7.3.0"},
		{setting: vector, release: "6.12.0-vendor", log: "mitigations: Enabled attack vectors: user_user"},
		{setting: "mitigations=auto,no_such", log: "Unsupported mitigations options no_such", want: "no_such"},
		{setting: "tsa=off", log: unknown("a tsa=off"), want: "does not know the parameter tsa"},
		{setting: "tsa=off", log: "Unknown command line parameters: tsa=off", want: "does not know"},
		{setting: "tsa=off", release: "5.10.0", log: "  with environment:\n    HOME=/\n    tsa=off", want: "does not know"},
		{setting: "tsa=off", release: "5.10.0", log: "  with environment:\n    HOME=/\nother\n    tsa=off"},
		{setting: "nopti spectre_v2=off", log: unknown("nopti spectre_v2=off")},
		{setting: "spectre-v2=off", log: unknown("spectre-v2=off"), want: "does not know"},
		{setting: "nopti", log: armBanner + " 0x0\n" + unknown("nopti"), want: "does not know"},
		{setting: "spectre_v2=of", log: "Spectre V2 : unknown option (of). Switching to AUTO select", want: "(of)"},
		{setting: "spec_rstack_overflow=no", log: "Speculative Return Stack Overflow: Ignoring unknown SRSO option (no).", want: "(no)"},
		{setting: "spec_rstack_overflow=off", log: "RETBleed: Ignoring unknown retbleed option (no)."},
		{setting: "gather_data_sampling=off", log: "GDS: Mitigation locked. Disable failed.", want: "locked"},
		{setting: "ssbd=no", log: "Malformed early option 'ssbd'", want: "Malformed"},
		{setting: "mds=0", want: "takes off or full"},
	} {
		cmdline := cmp.Or(c.cmdline, "quiet "+c.setting)
		var log []string
		if c.log != "" {
			log = Excerpt(strings.Split(banner+"\n"+c.log, "\n"))
		}
		got := Ignored(c.setting, cmdline, cmp.Or(c.release, "6.1.0"), log)
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestExcerpt(t *testing.T) {
	log := []string{"Linux version 6.1.0", "Spectre V2 : Mitigation: Retpolines", "eth0: link up"}
	if got := Excerpt(log); !slices.Equal(got, log[:2]) {
		t.Errorf("kept %q", got)
	}
	if got := Excerpt(log[1:]); got != nil {
		t.Errorf("kept %q of a log that has lost its beginning", got)
	}
}
