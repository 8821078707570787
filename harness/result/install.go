package result

// A CapacityTrial is what became of the routes that did not fit.
type CapacityTrial struct{}

var installMeasure, capacityMeasure measure
