package harness

var installMethod, capacityMethod method
