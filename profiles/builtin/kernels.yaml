# A lookup and a forwarded frame on four of Debian's kernels, counted in instructions.
# Emulated boots and no hardware: it shows how the work has changed, not the time.
bed: {kind: vm, device: veth}
count_instructions: true
kernels: [5.10, 6.1, 6.12, 7.3]
tables: [synthetic:full-view]
sample: 2000
families: [4, 6]
paths: [kernel]
working_set: 500
measure: [latency, lookup]
rounds: 1 # counts repeat
probes: 500
lookups: 10000
