package profiles

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Throughput says how the router is loaded.
type Throughput struct {
	// The search, and the trials of a loss curve.
	Duration    Duration `json:"duration"` // of a full trial
	Drain       Duration `json:"drain"`    // the wait for late frames after each
	PartialLoss Percent  `json:"partial_loss"`
	Width       Percent  `json:"width"`              // between the bounds
	MaxRate     int      `json:"max_rate,omitempty"` // frames a second
	Cores       []int    `json:"cores,omitempty"`    // of the router; none leaves it to the bed

	// A load passes if, of trials that last DurationSum together, no more than ExceedRatio lose too much.
	DurationSum Duration `json:"duration_sum,omitzero"`
	ExceedRatio Percent  `json:"exceed_ratio"`

	Rest Duration `json:"rest,omitzero"` // after each load

	Loads           []int    `json:"loads"` // at which latency is taken, in percent of PDR
	LatencyDuration Duration `json:"latency_duration"`
	LatencyLeadIn   Percent  `json:"latency_lead_in,omitzero"` // the first part of that time, which gives no samples
	CurveStep       int      `json:"curve_step"`               // in percent of the highest rate

	// The generator.
	Engine string `json:"engine"`
	Queues int    `json:"queues"` // sending threads
	Flows  int    `json:"flows"`
}

func defaultThroughput() Throughput {
	return Throughput{
		Duration: Duration(2 * time.Second), Drain: Duration(200 * time.Millisecond), PartialLoss: 0.5, Width: 0.5, ExceedRatio: 50,
		Loads: []int{0, 10, 50, 90}, LatencyDuration: Duration(2 * time.Second), CurveStep: 10,
		Engine: "packet", Queues: 1, Flows: 256,
	}
}

func throughputSchema(t *Throughput) map[string]setter {
	trialTime := timeBetween(50*time.Millisecond, time.Hour)
	return map[string]setter{
		"throughput.duration":         single(&t.Duration, trialTime),
		"throughput.drain":            single(&t.Drain, timeBetween(time.Millisecond, time.Minute)),
		"throughput.partial_loss":     single(&t.PartialLoss, percentBetween(0, 50)),
		"throughput.width":            single(&t.Width, percentBetween(0.01, 50)),
		"throughput.duration_sum":     single(&t.DurationSum, timeBetween(50*time.Millisecond, 24*time.Hour)),
		"throughput.exceed_ratio":     single(&t.ExceedRatio, percentBetween(0, 90)),
		"throughput.rest":             single(&t.Rest, timeBetween(0, time.Hour)),
		"throughput.latency_lead_in":  single(&t.LatencyLeadIn, percentBetween(0, 90)),
		"throughput.max_rate":         single(&t.MaxRate, between(100, 2_000_000_000)),
		"throughput.cores":            list(&t.Cores, between(1, 1024)),
		"throughput.loads":            listOrNone(&t.Loads, wholePercent(0, 100)),
		"throughput.latency_duration": single(&t.LatencyDuration, trialTime),
		"throughput.curve_step":       single(&t.CurveStep, wholePercent(1, 50)),
		"throughput.engine":           single(&t.Engine, oneOf("packet", "xdp")),
		"throughput.queues":           single(&t.Queues, between(1, 128)),
		"throughput.flows":            single(&t.Flows, between(1, 16384)),
	}
}

// SettleDurationSum gives a load three trials unless told otherwise, or one if none may exceed.
func (t *Throughput) SettleDurationSum() {
	if t.DurationSum == 0 && t.ExceedRatio > 0 {
		t.DurationSum = 3 * t.Duration
	}
	t.DurationSum = max(t.DurationSum, t.Duration)
}

// Resuming returns the settings with which to carry on a stored run. One from
// before the duration sum goes on as it began, so that its rounds are alike.
func (t Throughput) Resuming(stored Throughput) Throughput {
	if stored.DurationSum == 0 {
		t.DurationSum, t.ExceedRatio, t.Rest, t.LatencyLeadIn = 0, 0, 0, 0
	}
	return t
}

// LeadIn returns how long a trial of latency runs before it takes samples.
func (t Throughput) LeadIn() time.Duration {
	return time.Duration(float64(t.LatencyDuration) * float64(t.LatencyLeadIn) / 100)
}

// settleThroughput completes the list of measures: loads are shares of what a
// search found, and a search brings the latency at its loads with it.
func (p *Profile) settleThroughput() error {
	p.Throughput.SettleDurationSum()
	const search, loaded, curve = "throughput", "loaded-latency", "loss-curve"
	has := func(measure string) bool { return slices.Contains(p.Measure, measure) }
	switch noLoads := len(p.Throughput.Loads) == 0; {
	case noLoads && has(loaded) && !has(search):
		return errors.New("loaded-latency needs throughput.loads, and the list is empty")
	case noLoads:
		p.Measure = slices.DeleteFunc(p.Measure, func(m string) bool { return m == loaded })
	case (has(search) || has(curve)) && !has(loaded):
		p.Measure = append(p.Measure, loaded)
	}
	if (has(loaded) || has(curve)) && !has(search) {
		p.Measure = append(p.Measure, search)
	}
	return nil
}

// listOrNone is a list that may be empty.
func listOrNone[T comparable](dst *[]T, parse parser[T]) setter {
	return func(n *yaml.Node) error {
		if n.Kind == yaml.SequenceNode && len(n.Content) == 0 {
			*dst = []T{}
			return nil
		}
		return list(dst, parse)(n)
	}
}

// A Duration is written as "1.5s" or "200ms", in JSON too.
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler. A bare number is seconds.
func (d *Duration) UnmarshalText(text []byte) error {
	s := strings.ReplaceAll(string(text), " ", "")
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		s += "s"
	}
	parsed, err := time.ParseDuration(s)
	*d = Duration(parsed)
	return err
}

func timeBetween(low, high time.Duration) parser[Duration] {
	return func(s string) (d Duration, err error) {
		if d.UnmarshalText([]byte(s)) != nil || d < Duration(low) || d > Duration(high) {
			return 0, fmt.Errorf("%q will not do; give a time from %v to %v, as in 2s", s, low, high)
		}
		return d, nil
	}
}

// A Percent is written with or without its sign: 0.5 is 0.5%.
type Percent float64

func percentBetween(low, high float64) parser[Percent] {
	return func(s string) (Percent, error) {
		if p, err := strconv.ParseFloat(strings.Trim(s, " %"), 64); err == nil && p >= low && p <= high {
			return Percent(p), nil
		}
		return 0, fmt.Errorf("%q will not do; give a percentage from %v to %v, as in 0.5%%", s, low, high)
	}
}

func wholePercent(low, high int) parser[int] {
	return func(s string) (int, error) { return between(low, high)(strings.TrimSuffix(s, "%")) }
}
