package offload

// externalKind is a router that someone else has set up. No Router stands for
// it, so there is nothing to open, and the tester's word is all the evidence.
var externalKind = Kind{Name: "external", External: true}
