package result

// A ChurnTrial is what happened to traffic while routes changed.
type ChurnTrial struct{}

var churnMeasure measure
