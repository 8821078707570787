# The kernel's forwarding path against XDP, with and without a full Internet table.
# Both ends are private network namespaces, so this runs on any Linux machine.
bed: {kind: namespaces}
tables: [synthetic:default-route, synthetic:full-view]
families: [4, 6]
paths: [kernel, xdp-fib, xdp-table]
destinations: random
working_set: 50000
frame_sizes: [64]
measure: [latency, lookup, forwarding-rate]
throughput: {overload_duration: 40ms}
rounds: 10
