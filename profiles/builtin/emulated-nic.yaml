# A table compiled to flower rules against the kernel path in a guest, and netdevsim's capacity.
# It shows the method for SmartNICs at work; its figures say nothing about real hardware.
bed: {kind: vm, device: [virtio, netdevsim]}
kernels: [6.12]
tables: [synthetic:full-view]
sample: 1000
families: [4, 6]
paths: [kernel, flower-software]
working_set: 500
measure: [latency, install, capacity]
rounds: 6
probes: 500
probe_rate: 500
settings:
  switchdev: # netdevsim's path: too small for the table, so that it overflows
    resources: {/IPv4/fib: 500}
