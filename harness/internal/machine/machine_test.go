package machine

import "testing"

func TestCPUModel(t *testing.T) {
	for cpuinfo, want := range map[string]string{
		"model\t\t: 17\nmodel name\t: AMD EPYC 9R14\n":   "AMD EPYC 9R14",
		"CPU implementer\t: 0x41\nCPU part\t: 0xd4f\n\n": "Arm implementer 0x41 part 0xd4f",
	} {
		if got := cpuModel(cpuinfo); got != want {
			t.Errorf("cpuModel(%q) = %q, want %q", cpuinfo, got, want)
		}
	}
}
