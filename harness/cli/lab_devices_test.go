package cli_test

import "testing"

const twoDevices = `devices:
  - {label: one, ports: [r0, r1], tester_ports: [t0, t1]}
  - {label: two, ports: [q0, q1], tester_ports: [t0, t1]}
`

func TestLabChecksEveryDeviceFirstAndLetsThemTakeTurns(t *testing.T) {
	inLab(t, func(l *lab) {
		l.write("lab.yaml", twoDevices)
		_, refusal := l.run(2, labRun+" --out out")
		l.wantText(refusal, "there is no port q0")

		table, _ := l.run(0, labRun+" --only one --set paths=kernel --out out")
		l.wantText(table, "2 devices", "NOT-MEASURED")
		_, refusal = l.run(2, "run --resume --out out --set probes=50")
		l.wantText(refusal, "name the profile")
	})
}

func TestDryRunCountsOnlyTheRebootsThatCanHappen(t *testing.T) {
	inLab(t, func(l *lab) {
		l.write("lab.yaml", "devices: [{label: dut, host: router.invalid, ports: [r0, r1], tester_ports: [t0, t1]}]\n")
		const dryRun = labRun + " --set mitigations=[default,mitigations=off] --dry-run"
		out, _ := l.run(0, dryRun)
		l.wantText(out, "Reboots: 0", "dut will not be rebooted (that needs --allow-reboot)")
		out, _ = l.run(0, dryRun+" --allow-reboot")
		l.wantText(out, "Reboots: 5", "kexec into mitigations=off")
	})
}

func TestLabRunShowsTheTestersCalibration(t *testing.T) {
	inLab(t, func(l *lab) {
		l.env = append(l.env, "XDG_CACHE_HOME="+l.TempDir())
		l.sh("ip link set r1 up")
		_, refusal := l.run(1, "calibrate --lab lab.yaml --duration 50ms")
		l.wantText(refusal, "needs a cable from t0 straight to t1")

		l.sh("ip link del t0; ip link del t1; ip link add t0 type veth peer name t1")
		wantAsFound := l.remember()
		l.run(0, "calibrate --lab lab.yaml --duration 50ms")
		wantAsFound()

		l.sh("ip link del t0; ip link add t0 type veth peer name r0; ip link add t1 type veth peer name r1")
		l.run(0, labRun+" --set paths=kernel --out out")
		if row := l.export("out")[0]; row.TesterFloor == nil || *row.TesterCeiling <= 0 {
			l.Errorf("%+v", row)
		}
		out, _ := l.run(0, "calibrate --duration 50ms")
		l.wantText(out, "floor", "ceiling")
	})
}
