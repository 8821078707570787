package profiles

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func loadLab(t *testing.T, text string) (*Lab, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("lab.yaml", []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return loader.LoadLab("lab.yaml")
}

func TestLoadLab(t *testing.T) {
	got, err := loadLab(t, `
tester: {host: me@tester1}
devices:
  - {label: zen4-cx6, host: zen4, ports: [p0, p1], tester_ports: &cables [p0, p1]}
  - label: sn2700
    ports: [swp1, swp2]
    tester_ports: *cables
    paths: switchdev
    reboot: false
  - {label: mx204, tester_ports: [t2, t3], gateway_mac: 02-00-00-00-00-AB}
`)
	if err != nil {
		t.Fatal(err)
	}
	cables := []string{"p0", "p1"}
	want := &Lab{Tester: Tester{Host: "me@tester1"}, Devices: []Device{
		{Label: "zen4-cx6", Host: "zen4", Ports: cables, TesterPorts: cables, Reboot: true},
		{Label: "sn2700", Ports: []string{"swp1", "swp2"}, TesterPorts: cables, Paths: []PathSpec{Plain("switchdev")}},
		{Label: "mx204", TesterPorts: []string{"t2", "t3"}, Paths: []PathSpec{Plain("external")}, Reboot: true, GatewayMAC: "02:00:00:00:00:ab"},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLoadLabNamesLineKeyAndFix(t *testing.T) {
	const device = "tester: {}\ndevices:\n- label: a\n  tester_ports: [t0, t1]\n"
	const router = device + "  ports: [r0, r1]\n"
	for _, tt := range []struct{ text, want string }{
		{"", "lab.yaml: the lab is empty; a lab lists its devices"},
		{"devices: []", "lab.yaml: the lab has no devices"},
		{"devices: a", "lab.yaml:1: devices: takes a list"},
		{"devices: {label: a}", "lab.yaml:1: devices: takes a value or a list, not a block"},
		{"devices: [a]", "lab.yaml:1: devices: each is a block"},
		{"devices: [{}]", "lab.yaml:1: label: missing"},
		{"devices: [{label: a/b}]", `lab.yaml:1: label: "a/b" will not do`},
		{"devices: [{label: a}]", "lab.yaml:1: tester_ports: missing"},
		{"tester: t1", "lab.yaml:1: tester: takes a block"},
		{"tester: {host: -v}", `lab.yaml:1: tester.host: "-v" is not an ssh destination`},
		{router + "---\na: b", "more than one YAML document"},
		{router + "  host: a b", `lab.yaml:6: host: "a b" is not an ssh destination`},
		{router + "  rebot: no", `lab.yaml:6: unknown key "rebot"; did you mean "reboot"?`},
		{router + "  reboot: never", `lab.yaml:6: reboot: "never" will not do`},
		{router + "  paths: [kernal]", `lab.yaml:6: paths: unknown value "kernal"; did you mean "kernel"?`},
		{router + "  paths: [kernel, external]", "lab.yaml:6: paths: an external router has no other path"},
		{router + "- {label: a}", `lab.yaml:6: label: "a" names an earlier device`},
		{router + "  gateway_mac: 02:00:00:00:00:01", "lab.yaml:5: ports: fwdbench never touches an external router"},
		{router + "  paths: kernel\n  gateway_mac: 02:00:00:00:00:01", "lab.yaml:7: gateway_mac: only an external router"},
		{device, "lab.yaml:3: ports: missing"},
		{device + "  ports: [r0]", "lab.yaml:5: ports: takes two ports"},
		{device + "  ports: [r0, ../x]", `lab.yaml:5: ports: "../x" is not the name of a port`},
		{device + "  ports: [r0, t1]", "lab.yaml:5: ports: router and tester are one machine"},
		{device + "  paths: external", "lab.yaml:3: gateway_mac: missing"},
		{device + "  gateway_mac: ff:ff:ff:ff:ff:ff", "is not a unicast MAC address"},
	} {
		if _, err := loadLab(t, tt.text); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s\ngot  %v\nwant %s", tt.text, err, tt.want)
		}
	}
}
