package profiles

// Throughput says how the router is loaded.
type Throughput struct{}

func defaultThroughput() Throughput { return Throughput{} }

func throughputSchema(*Throughput) map[string]setter { return nil }

func (p *Profile) settleThroughput() error { return nil }
