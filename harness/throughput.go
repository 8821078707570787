package harness

var throughputMethod, loadedLatencyMethod, lossCurveMethod method
