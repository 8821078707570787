# Switchdev offload against the kernel path, on QEMU's emulated rocker switch.
# It shows the method at work; its figures say nothing about real hardware.
bed: {kind: vm, device: rocker}
tables: [synthetic:full-view]
sample: 1000 # rocker scans its routes one by one
families: [4] # and forwards no IPv6
paths: [kernel, switchdev]
destinations: random
working_set: 1000
frame_sizes: [64]
measure: [latency, lookup]
rounds: 6
probes: 1000
probe_rate: 500
