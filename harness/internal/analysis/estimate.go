package analysis

import "math"

// MinRounds is the fewest that give an interval.
const MinRounds = 6

// An Interval holds a true value 95 times in 100.
type Interval struct{ Low, High float64 }

// including widens the interval to hold the values.
func (i Interval) including(values ...float64) Interval {
	for _, v := range values {
		i = Interval{min(i.Low, v), max(i.High, v)}
	}
	return i
}

// An Estimate is a figure.
type Estimate struct {
	Value float64
	// Interval is for the value that many runs would give. It is nil with too few rounds.
	Interval *Interval
}

// Estimate sums the sample up. It must have rounds.
func (s Sample) Estimate() Estimate {
	values := s.Values()
	e := Estimate{Value: s.Value()}
	switch {
	case len(values) < MinRounds || s.Metric.Summary == Highest:
		return e
	case s.Metric.Exact:
		e.Interval = &Interval{values[0], values[len(values)-1]}
		return e
	}
	scale := scaleOf(s)
	m := scale.fit(s, Sample{}, s.drift()+s.scatter())
	margin := m.uncertainty().margin(errorRate)
	i := Interval{m.centre - margin, m.centre + margin}
	if scale.log {
		i = Interval{math.Exp(i.Low), math.Exp(i.High)}
	}
	if values[0] >= 0 {
		i.Low = max(i.Low, 0)
	}
	if s.Metric.Unit == "%" {
		i.High = min(i.High, 100)
	}
	e.Interval = new(i.including(e.Value))
	return e
}
