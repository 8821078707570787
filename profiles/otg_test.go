package profiles

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLabWithAGenerator(t *testing.T) {
	load := func(tester string) (*Lab, error) {
		path := filepath.Join(t.TempDir(), "lab.yaml")
		text := "tester: {" + tester + "}\ndevices: [{label: a, host: r1, ports: [p0, p1], tester_ports: ['chassis;1;1', 'engine:5555']}]\n"
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return loader.LoadLab(path)
	}
	lab, err := load("otg: 'https://tgen.invalid:8443', otg_insecure: yes")
	if err != nil || !lab.Tester.OTGInsecure || lab.Devices[0].TesterPorts[1] != "engine:5555" || !slices.Equal(lab.Hosts(), []string{"r1"}) {
		t.Errorf("got %+v, %v", lab, err)
	}
	for tester, want := range map[string]string{
		"otg: 'tgen.invalid:8443'":             "as in https://",
		"otg: 'http://me:secret@tgen.invalid'": "no user or password",
		"otg: 'http://tgen.invalid', host: t1": "lab.yaml:1: tester.host: the generator",
		"otg_insecure: true":                   "is for a generator",
		"host: t1":                             "is not the name of a port",
	} {
		if _, err := load(tester); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", tester, err, want)
		}
	}
}
