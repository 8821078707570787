// Package trafficgen sends frames through a router, gets them back on the same
// machine, and says what became of each one and how long it took.
//
// A [Generator] holds a pair of ports and the frames to send. Each [Generator.Run]
// follows a [Plan] and gives a [Result]. Latency comes from probes, which the
// kernel or the NIC stamps as they leave and return; they travel alone or within
// a load. Every returning frame is compared with the one that was sent.
//
// A [Sender] takes a [Workload] of several streams, such as the two directions of a
// pair of ports, and gives a Result for each.
//
// An error means that the generator could not do its work. Whatever the router or
// the link did is in the Result, whose Status says whether its figures hold.
//
// The package needs Linux and CAP_NET_RAW, and works in the network namespace of
// the process.
package trafficgen
