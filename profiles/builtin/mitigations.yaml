# What CPU mitigations cost a lookup and a forwarded frame, counted in instructions.
# Sixteen emulated boots and no hardware: it shows that a cost exists, not its size.
bed: {kind: vm, device: veth}
count_instructions: true
kernels: [6.12, 7.3]
cpus: [EPYC-Milan, Skylake-Server]
mitigations:
  - default
  - mitigations=off
  - spec_rstack_overflow=off
  - mitigations=auto,no_user_kernel
tables: [synthetic:full-view]
sample: 2000
families: [4, 6]
paths: [kernel]
working_set: 500
measure: [latency, lookup]
rounds: 1 # counts repeat
probes: 500
lookups: 10000
