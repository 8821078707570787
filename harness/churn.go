package harness

var churnMethod method
