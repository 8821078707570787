package report_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fwdbench/fwdbench/harness/internal/runtest"
	"github.com/fwdbench/fwdbench/harness/result"
	"github.com/fwdbench/fwdbench/profiles"
)

func loadLab(t *testing.T, text string) *profiles.Lab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "lab.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	lab, err := profiles.Loader{Kinds: []profiles.PathKind{{Name: "kernel"}, {Name: "switchdev"}, {Name: "external", External: true}}}.LoadLab(path)
	if err != nil {
		t.Fatal(err)
	}
	return lab
}

func TestPrintedLabHasTheCablingOfWhatWasMeasured(t *testing.T) {
	run := runtest.New("")
	lab := loadLab(t, `
tester: {otg: "https://tgen.corp.example:8443", otg_insecure: true}
devices:
  - {label: idle, host: idle, ports: [p0, p1], tester_ports: ["10.1.1.1;1;5", "10.1.1.1;1;6"]}
  - {label: a, host: alice@zen4, ports: [p0, p1], tester_ports: ["10.1.1.1;1;1", "10.1.1.1;1;2"], paths: [kernel], reboot: false}
  - {label: b, host: alice@zen4, ports: [p2], tester_ports: ["10.1.1.1;1;1"], vlans: [701, 702]}
  - {label: c, gateway_mac: "b8:ce:f6:01:02:03", tester_ports: ["10.1.1.1;1;3", "10.1.1.1;1;4"]}`)
	run.Set(t, run.Profile, lab)
	run.Boot(result.Boot{Device: "idle"}).Latency("kernel")
	for _, device := range []string{"a", "b", "c"} {
		run.Boot(result.Boot{Device: device, Tester: result.Machine{Host: lab.Tester.OTG}}).Latency("kernel", 100)
	}
	want := loadLab(t, `
tester: {otg: "https://generator-1.invalid"}
devices:
  - {label: a, host: ssh-1.invalid, ports: [port-1, port-2], tester_ports: [port-3, port-4], paths: [kernel], reboot: false}
  - {label: b, host: ssh-1.invalid, ports: [port-5], tester_ports: [port-3], vlans: [10, 20]}
  - {label: c, gateway_mac: "00:00:5e:00:53:01", tester_ports: [port-6, port-7]}`)

	page := render(t, run)
	if diff := cmp.Diff(want, loadLab(t, page.all("lab")[0].FirstChild.Data)); diff != "" {
		t.Error(diff)
	}
	wantText(t, page.text("machines"), "https://generator-1.invalid", "!corp", "!idle")
}

func TestLabWithoutATrialIsNotNamed(t *testing.T) {
	run := runtest.New("prototype").Latency("kernel")
	run.Set(t, run.Profile, profiles.Lab{Devices: []profiles.Device{{Label: "prototype"}}})
	wantText(t, render(t, run).text("html"), "Nothing has been measured", "!prototype")
	wantText(t, render(t, run, runtest.New("a").Latency("kernel", 100)).text("html"), "Run 1", "!Run 2", "!prototype")
}
