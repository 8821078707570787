package harness

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/fwdbench/fwdbench/profiles"
)

// A Preview is what Run would do.
type Preview struct {
	Cells   []string `json:"cells"` // that lack trials
	Trials  int      `json:"trials"`
	Reboots int      `json:"reboots"` // of guests and hosts
	Changes []string `json:"changes"`
	Seconds int      `json:"seconds"` // a rough guess

	Warnings []string `json:"warnings,omitempty"`
}

// DryRun checks the input as Run does, and touches no machine.
func DryRun(p *profiles.Profile, opts Options) (Preview, error) {
	r, err := newRunner(p, opts)
	if err != nil {
		return Preview{}, err
	}
	return r.preview(), nil
}

func (r *runner) preview() Preview {
	preview, seconds := Preview{Cells: []string{}, Changes: []string{}}, 0.0
	for _, d := range r.devices {
		shifts, reboots := d.shifts(), preview.Reboots
		for _, s := range shifts {
			seconds += r.previewShift(&preview, s, len(shifts) == 1)
		}
		if d.builder.Properties().Reboots && preview.Reboots > reboots {
			preview.Reboots++ // the way home
		}
	}
	preview.Seconds = int(math.Ceil(seconds))
	return preview
}

// A pace is how fast a kind of bed is, as seen on a small machine.
type pace struct{ start, route, frame, lookup float64 } // in seconds

func (pace pace) probe(p *profiles.Profile) float64 { return max(pace.frame, 1/float64(p.ProbeRate)) }

func (r *runner) paceOf(b *boot) pace {
	speed := b.device.builder.Properties().Speed
	if b.switchesHost() {
		speed.Start = speed.Reboot
	}
	return pace{speed.Start, speed.Route, speed.Frame, speed.Lookup}
}

func (r *runner) settingChanges(d *device) (changes []string) {
	for _, path := range d.paths {
		if settings, ok := r.profile.Settings[path]; ok {
			text, _ := json.Marshal(settings) // of plain data
			changes = append(changes, fmt.Sprintf("on %s, for the %s path, set %s", d.label, path, text))
		}
	}
	return changes
}

// switchesHost reports whether a real host may be rebooted for the boot.
func (b *boot) switchesHost() bool {
	return b.String() != "" && b.device.builder.Properties().Reboots
}

// previewShift adds a shift to the preview, and returns the seconds that it takes.
func (r *runner) previewShift(preview *Preview, s shift, only bool) (seconds float64) {
	b, p, pace := s.boot, &r.profile, r.paceOf(s.boot)
	cells := pending(s.cells, 1, p.Rounds)
	if len(cells) == 0 {
		return 0
	}
	visits, rounds := 1, 0
	for round := 1; round <= p.Rounds; round++ {
		rounds += min(1, len(pending(cells, round, round)))
	}
	if !only {
		visits = rounds
	}
	if b.device.isGuest() || b.switchesHost() {
		preview.Reboots += visits
	} else if why := b.device.builder.Properties().NoReboots; why != "" && b.String() != "" {
		preview.Warnings = append(preview.Warnings,
			fmt.Sprintf("%s will not be rebooted (%s), so %s is unsupported unless it runs that already", b.device.label, why, b))
	}
	for _, change := range slices.Concat(b.device.builder.Changes(r.order(b, len(b.seats(cells)))), r.settingChanges(b.device), r.moduleChanges(b.device)) {
		if !slices.Contains(preview.Changes, change) {
			preview.Changes = append(preview.Changes, change)
		}
	}

	// A shared router is loaded and warmed again whenever table or path changes.
	loads, holdings := visits, groupBy(cells, (*cell).seat)
	if !b.device.builder.Properties().SideBySide && len(holdings) > 1 {
		loads = rounds
	}
	seconds = float64(visits) * pace.start
	for _, holding := range holdings {
		seconds += float64(loads*size(holding[0].table.routes)) * pace.route
	}
	for _, c := range cells {
		trials := p.Rounds - len(c.done)
		preview.Cells, preview.Trials = append(preview.Cells, c.Name), preview.Trials+trials
		seconds += float64(trials) * methodOf(c).seconds(p, c, pace)
		if c.FrameSize > 0 { // the warm-up
			seconds += float64(loads*c.WorkingSet) * pace.probe(p)
		}
	}
	return seconds
}
