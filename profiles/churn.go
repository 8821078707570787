package profiles

// Churn says how routes change under traffic.
type Churn struct{}

func defaultChurn() Churn { return Churn{} }

func churnSchema(*Churn) map[string]setter { return nil }
