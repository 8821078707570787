# How many frames a second one core forwards, by the kernel and by XDP, and the latency on the way there.
# It takes up to ten minutes, so its trials are far shorter than RFC 2544 asks; the result lists the departures.
bed: {kind: namespaces}
tables: [synthetic:full-view]
families: [4]
paths: [kernel, xdp-fib]
destinations: random
frame_sizes: [64]
measure: [throughput]
rounds: 6
throughput:
  duration: 500ms
  drain: 50ms
  width: 2%
  loads: [0, 10, 50, 90]
  latency_duration: 500ms
