package profiles

// Lookup holds the keys that say how lookups are timed.
type Lookup struct {
	Lookups int `json:"lookups"` // in each trial
}

func defaultLookup() Lookup { return Lookup{Lookups: 50_000} }

func lookupSchema(l *Lookup) map[string]setter {
	return map[string]setter{
		"lookups": single(&l.Lookups, between(1000, 10_000_000)),
	}
}
