# A Spectrum switch (mlxsw): its ASIC against its management CPU. Needs a lab.
#
# Save this as lab.yaml with your own names, then
#   fwdbench devices --lab lab.yaml
#   fwdbench run spectrum --lab lab.yaml
#
#   devices:
#     - {label: sn2700, host: root@switch, ports: [swp1, swp2], tester_ports: [t0, t1]}
#
# The whole switch is reloaded into a private namespace, so all its front ports
# must be spare and none split. The management port is another device, and stays.
tables: [synthetic:full-view] # if that does not fit, a sample that does is timed
families: [4, 6]
# All but switchdev run on the management CPU, XDP in generic mode. The switch
# cannot route by flower, and its rows will say so.
paths: [kernel, xdp-fib, xdp-table, switchdev, flower]
working_set: 10000
measure: [latency, install, capacity, throughput]
rounds: 6
probe_rate: 10000 # which the management CPU can follow

# 'fwdbench plan' answers only for the frames that were measured.
frame_sizes: [64, 354, 1518] # 354 is the mean of IMIX

# Only the first Spectrum divides its table. IPv4 routes and IPv6 routes up to /64
# go in hash_single, longer ones in hash_double. 'fwdbench devices --json' has
# the sizes, whose sum must not grow. Each change of path then costs a reload.
# settings:
#   switchdev:
#     resources: {/kvd/linear: 98304, /kvd/hash_single: 114688, /kvd/hash_double: 32768}
