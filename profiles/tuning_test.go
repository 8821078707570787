package profiles

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTuning(t *testing.T) {
	for override, want := range map[string]Tuning{
		"tuning.tester_cpu=0":                   {TesterCPU: new(0)},
		"tuning.irq_cpus=8,2-4":                 {IRQCPUs: []int{8, 2, 3, 4}},
		`tuning.irq_cpus="0-1, 5"`:              {IRQCPUs: []int{0, 1, 5}},
		"tuning={queues: 2, rx_usecs: 0}":       {Queues: 2, RXUsecs: new(0)},
		"tuning={boost: off, pause_frames: on}": {Boost: new(false), PauseFrames: new(true)},
		"tuning.frequency=2.3GHz":               {FrequencyKHz: 2_300_000},
		"tuning.frequency=2300 mhz":             {FrequencyKHz: 2_300_000},
		"tuning.frequency=2.3G":                 {FrequencyKHz: 2_300_000},
		"tuning.frequency=2.3":                  {FrequencyKHz: 2_300_000},
		"tuning.frequency=2300000":              {FrequencyKHz: 2_300_000},
	} {
		p, err := Load("quick", override)
		if err != nil {
			t.Errorf("%s: %v", override, err)
		} else if diff := cmp.Diff(want, p.Tuning); diff != "" {
			t.Errorf("%s (-want +got):\n%s", override, diff)
		}
	}
}

func TestBadTuning(t *testing.T) {
	for override, want := range map[string]string{
		"tuning=on":               "takes a block",
		"tuning.irq_cpus=5-2":     "as in 2-5,8",
		"tuning.irq_cpus=1-3,2":   "CPU 2 is listed twice",
		"tuning.queues=0":         "from 1 to",
		"tuning.frequency=2.4MHz": "such as 2.4GHz",
		"tuning.frequency=fast":   "such as 2.4GHz",
		"tuning.boots=off":        `did you mean "tuning.boost"`,
	} {
		if _, err := Load("quick", override); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", override, err, want)
		}
	}
}

func TestHostKeys(t *testing.T) {
	got := Tuning{TesterCPU: new(1), RXUsecs: new(0), Boost: new(false)}.HostKeys()
	if diff := cmp.Diff([]string{"tuning.boost", "tuning.rx_usecs"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
