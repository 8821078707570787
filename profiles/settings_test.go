package profiles

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSettingsKeepTheDevicesOwnNames(t *testing.T) {
	p, err := load(t, `
settings:
  switchdev:
    resources: {/IPv4/fib: 1_000, kvd/linear: 0}
    params: {Test1: false}
  flower: {eswitch: legacy}`, "settings.flower={eswitch: switchdev, queues: 8}")
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]Settings{
		"switchdev": {Resources: map[string]uint64{"/IPv4/fib": 1000, "/kvd/linear": 0}, Params: map[string]string{"Test1": "false"}},
		"flower":    {Eswitch: "switchdev", Queues: 8},
	}
	if diff := cmp.Diff(want, p.Settings); diff != "" {
		t.Error(diff)
	}
}

func TestBadSettingsSayWhatWouldBeRight(t *testing.T) {
	for settings, want := range map[string]string{
		"{flowr: {queues: 1}}":             `did you mean "settings.flower"?`,
		"{flower: switchdev}":              "settings.flower: takes a block",
		"{flower: {eswich: legacy}}":       `unknown key "eswich"; did you mean "eswitch"?`,
		"{flower: {eswitch: on}}":          "use one of: legacy, switchdev",
		"{kernel: {queues: 0}}":            "queues: \"0\" will not do",
		"{kernel: {queues: 1, queues: 2}}": "set twice",
		"{kernel: {resources: {/a: -1}}}":  "resources: /a: \"-1\" will not do",
		"{kernel: {params: [a]}}":          "params: takes a block",
		"{kernel: {params: {a: }}}":        "a: has no value",
	} {
		if _, err := load(t, "settings: "+settings); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, want %s", settings, err, want)
		}
	}
}

func TestWhatTemplatesHaveInCommentsLoads(t *testing.T) {
	lab, settings := regexp.MustCompile(`(?m)^#   devices:\n(#    .*\n)+`), regexp.MustCompile(`(?m)^# settings:\n(#  .*\n)+`)
	for _, name := range []string{"spectrum", "connectx", "bluefield", "e810"} {
		text, err := Source(name)
		if err != nil {
			t.Fatal(err)
		}
		uncomment := func(part *regexp.Regexp) string { return strings.ReplaceAll(string(part.Find(text)), "#", "") }
		file := t.TempDir() + "/lab.yaml"
		if err := os.WriteFile(file, []byte(uncomment(lab)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := loader.LoadLab(file); err != nil {
			t.Errorf("the lab of %s: %v", name, err)
		}
		if block := uncomment(settings); block != "" {
			if _, err := load(t, block); err != nil {
				t.Errorf("the settings of %s: %v", name, err)
			}
		}
	}
}
